from acutance.cli.app import main

main()
