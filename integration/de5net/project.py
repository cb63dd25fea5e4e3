"""Writes the DE5-Net's Quartus project: a folder that needs nothing outside it but Quartus."""

import hashlib
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
DIGEST = "sources.sha256"
BITSTREAM = "output/de5net.sof"
M20KS = 2560  # of the 5SGXEA7
# The board's modules, written, generated or the vendor's, that only one kind of link, or of PCIe, has.
ONLY_FOR = {
    "10gbe": {"sfp_transceivers", "sfp_link", "link_fault", "sfp_phy"},
    "gbe": {"gbe_transceivers", "gbe_link", "pcs_setup", "gbe_pcs", "core_pll"},
    "gen2": {"host_link"},
    "gen3": {"host_link_gen3", "pcie_reconfig_driver"},
}
GENERATIONS = ("gen2", "gen3")
# What SMA_CLKOUT can carry, with the macros that choose it. Only the first is an input.
SMA_USES = {"burst": [], "pulse": ["NANET_SMA_OUTPUT"], "busy": ["NANET_SMA_OUTPUT", "NANET_SMA_BUSY"]}
TTC_INPUT = ("FAST_INPUT_REGISTER", "ENABLE_BUS_HOLD_CIRCUITRY")  # as de5net.qsf has for SMA_CLKIN


class BoardError(Exception):
    """Something that the user can put right."""


@dataclass(frozen=True)
class Preset:
    card: str
    four_links: bool
    decodes: bool = True
    link: str = "10gbe"
    pcie: str = "gen2"

    def has(self, module: str) -> bool:
        return not any(module in ONLY_FOR[kind] for kind in ONLY_FOR.keys() - {self.link, self.pcie})

    def sources(self, folder: str) -> list[Path]:
        """Its Verilog in `rtl` or in `vendor`."""
        return [path for path in sorted(HERE.glob(f"{folder}/*.v")) if self.has(path.stem)]

    @property
    def board_modules(self) -> list[str]:
        return list(filter(self.has, ["host_link", "host_link_gen3", "link_fault"]))

    @property
    def modules(self) -> list[str]:
        """Those generated from C++. CMake's target verilog_<module> writes each."""
        return [self.card, *self.board_modules]

    @property
    def macros(self) -> list[str]:
        switches = {"NANET_FOUR_LINKS": self.four_links, "NANET_GBE": self.link == "gbe"}
        switches["NANET_PCIE_GEN3"] = self.pcie == "gen3"
        return [f"NANET_CARD={self.card}", *(f"{name}=1" for name, on in switches.items() if on)]


PRESETS = {
    "nic": Preset("card_x1_raw", four_links=False, decodes=False),
    "merge": Preset("card_x1_no_rings", four_links=False),
    "full": Preset("card_x4", four_links=True),
    "gbe": Preset("card_x4_gbe", four_links=True, link="gbe"),
}


@dataclass(frozen=True)
class Options:
    preset: str = "merge"
    seed: int = 1
    vendor_id: int = 0x1172
    device_id: int = 0x4E61
    kernels: Mapping[str, Path] = field(default_factory=dict)  # the user's headers, by the settings' keys
    settings: Path | None = None
    negotiates: bool = True  # of GbE
    sma: str = "burst"
    sma_active_low: bool = False
    pcie: str = "gen2"

    @property
    def design(self) -> Preset:
        """The preset, with this generation of PCIe."""
        return replace(PRESETS[self.preset], pcie=self.pcie)

    @property
    def drives_sma(self) -> bool:
        return self.sma != "burst"

    @property
    def macros(self) -> list[str]:
        switches = {"NANET_NO_AUTONEG": not self.negotiates, "NANET_SMA_ACTIVE_LOW": self.sma_active_low}
        names = [*SMA_USES[self.sma], *(name for name, on in switches.items() if on)]
        return [*self.design.macros, *(f"{name}=1" for name in names)]


def check_ram(m20ks: int) -> None:
    """Quartus would take an hour to say so."""
    if m20ks > M20KS:
        raise BoardError(
            f"this card needs about {m20ks} M20K blocks of RAM, and the FPGA has {M20KS}; "
            "lower queue_words, which takes most of them"
        )


def pins() -> Iterator[tuple[str, str, str]]:
    """Each signal, as Quartus names it, with its pin and its I/O standard."""
    for port, (standard, places) in tomllib.loads((HERE / "pins.toml").read_text()).items():
        bits = places.split()
        for bit, pair in enumerate(bits):
            signal = f"{port}[{bit}]" if len(bits) > 1 else port
            for suffix, pin in zip(("", "(n)"), pair.split("/"), strict=False):
                yield signal + suffix, pin, standard


def sma_of(folder: Path) -> str:
    """What SMA_CLKOUT carries in a project that has been written."""
    settings = (folder / "de5net.qsf").read_bytes()
    return [use for use, macros in SMA_USES.items() if all(name.encode() in settings for name in macros)][-1]


def pcie_of(folder: Path) -> str:
    """The generation of PCIe in a project that has been written."""
    return "gen3" if b"NANET_PCIE_GEN3" in (folder / "de5net.qsf").read_bytes() else "gen2"


def write(folder: Path, generated_rtl: Path, options: Options, own_card: Path | None = None) -> None:
    """Leaves a project alone while its sources are unchanged, so that settings made in Quartus last.

    `own_card` is Verilog that takes the place of the preset's card.
    """
    files = _contents(generated_rtl, options, own_card)
    digest = hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest() + "\n"
    stamp = folder / DIGEST
    if stamp.exists() and stamp.read_text() == digest and all((folder / name).exists() for name in files):
        return
    (folder / "rtl").mkdir(parents=True, exist_ok=True)
    stamp.unlink(missing_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    stamp.write_text(digest)


def _contents(generated_rtl: Path, options: Options, own_card: Path | None) -> dict[str, bytes]:
    preset = options.design
    card, *others = (generated_rtl / name / f"{name}.v" for name in preset.modules)
    generated = [own_card or card, *others]
    for path in generated:
        if not path.exists():
            raise BoardError(f"{path} has not been generated; `make de5net` does that")
    written = [path for path in preset.sources("rtl") if options.drives_sma or path.stem != "sma_output"]
    rtl = {f"rtl/{path.name}": path.read_bytes() for path in [*written, *generated]}
    files = {path.name: path.read_bytes() for path in sorted(HERE.glob("quartus/*"))}
    files["de5net.qsf"] += "".join(f"{line}\n" for line in _assignments(list(rtl), options)).encode()
    link = f"set link {preset.link}\n"
    files["de5net.sdc"] = f"{link}set drives_sma {options.drives_sma:d}\n".encode() + files["de5net.sdc"]
    files["identity.tcl"] = (
        f"# PCI {options.vendor_id:04x}:{options.device_id:04x}\n"
        f"set vendor_id {options.vendor_id}\nset device_id {options.device_id}\n"
        f"{link}set pcie {options.pcie}\n"
    ).encode()
    return files | rtl


def _assignments(rtl: list[str], options: Options) -> Iterator[str]:
    preset = options.design
    for ip in preset.sources("vendor"):
        yield f"set_global_assignment -name QIP_FILE ip/{ip.stem}/{ip.stem}.qip"
    yield f"\n# The preset {options.preset}"
    yield f"set_global_assignment -name SEED {options.seed}"
    for macro in options.macros:
        yield f'set_global_assignment -name VERILOG_MACRO "{macro}"'
    for name in rtl:
        yield f"set_global_assignment -name SYSTEMVERILOG_FILE {name}"
    yield "\n# Pins"
    for name in ["FAST_OUTPUT_REGISTER"] if options.drives_sma else TTC_INPUT:
        yield f"set_instance_assignment -name {name} ON -to SMA_CLKOUT"
    for signal, pin, standard in pins():
        # A .qsf is not quite Tcl: brackets stand for themselves, and parentheses need quotes.
        target = f'"{signal}"' if "(" in signal else signal
        yield f"set_location_assignment PIN_{pin} -to {target}"
        yield f'set_instance_assignment -name IO_STANDARD "{standard}" -to {target}'
