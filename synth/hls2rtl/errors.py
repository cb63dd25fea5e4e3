"""The one error that users see."""


class SynthesisError(Exception):
    """A refusal. The kernel and the source line are filled in on the way out, by whoever knows them."""

    def __init__(self, reason: str, location: str = "", kernel: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.location = location
        self.kernel = kernel

    def __str__(self) -> str:
        kernel = f"kernel {self.kernel}" if self.kernel else ""
        return ": ".join(part for part in (self.location, kernel, self.reason) if part)
