"""Help texts that several commands share."""

DEVICE_HELP = "cpu, cuda, mps, or auto for a GPU if torch finds one."

DEGRADATION_HELP = (
    "How small pictures come about: bicubic, lanczos, box, aliased, blur, jpeg75, jpeg40, noise, "
    "mixed, or settings such as blur=0.6,noise=3,jpeg=70."
)
