"""Help texts that several commands share."""

DEGRADATION_HELP = (
    "How small pictures come about: bicubic, lanczos, box, aliased, blur, jpeg75, jpeg40, noise, "
    "mixed, or settings such as blur=0.6,noise=3,jpeg=70."
)
