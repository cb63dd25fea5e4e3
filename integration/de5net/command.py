"""`make de5net` and `make program`. Make's variables come through the environment, so they stay text."""

import argparse
import dataclasses
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import project
from project import BITSTREAM, DIGEST, GENERATIONS, PRESETS, SMA_USES, BoardError, Options

# The JTAG identity of the 5SGXA7 die.
FPGA_ID = "029030DD"
KERNELS = ("DECODER", "FILTER", "CLASSIFIER")

AFTER_PROGRAMMING = """\
The board holds the preset {preset}, with PCIe {pcie} x8, until its power is cut.
The host must now enumerate it afresh. Either reboot, without cutting the power, or, if this
bitstream replaced another that was removed from the bus first:
  echo 1 | sudo tee /sys/bus/pci/rescan
Then run `nanet info`. Some hosts cut the slot's power in a reboot, and need the design in
the board's flash. docs/how-to/bring-up.md says how, and goes on from there."""


def read_options() -> Options:
    defaults = Options()
    preset = os.environ.get("PRESET") or defaults.preset
    if preset not in PRESETS:
        raise BoardError(f"there is no preset {preset!r}; choose {', '.join(PRESETS)}")
    seed = os.environ.get("SEED") or str(defaults.seed)
    if not re.fullmatch(r"[0-9]{1,9}", seed):
        raise BoardError(f"SEED must be a whole number of up to nine digits, not {seed!r}")
    identity = os.environ.get("PCI_ID") or f"{defaults.vendor_id:04x}:{defaults.device_id:04x}"
    parts = re.fullmatch(r"([0-9a-fA-F]{4}):([0-9a-fA-F]{4})", identity)
    if not parts or int(parts[1], 16) in (0, 0xFFFF):
        raise BoardError(f"PCI_ID must be a real vendor and a device, such as 1172:4e61, not {identity!r}")
    kernels = {name.lower(): header for name in KERNELS if (header := read_header(name, preset))}
    vendor, device = int(parts[1], 16), int(parts[2], 16)
    return Options(preset, int(seed), vendor, device, kernels, read_settings(), read_autoneg(preset))


def with_sma(options: Options) -> Options:
    if (use := os.environ.get("SMA") or options.sma) not in SMA_USES:
        raise BoardError(f"SMA must be one of {', '.join(SMA_USES)}, not {use!r}")
    if (level := os.environ.get("SMA_ACTIVE") or "high") not in ("high", "low"):
        raise BoardError(f"SMA_ACTIVE must be high or low, not {level!r}")
    options = dataclasses.replace(options, sma=use, sma_active_low=level == "low")
    if options.sma_active_low and not options.drives_sma:
        raise BoardError("SMA_ACTIVE is an output's, so it needs SMA=pulse or SMA=busy")
    if use == "pulse" and not PRESETS[options.preset].decodes:
        raise BoardError(f"the preset {options.preset} only delivers datagrams, so it has no pulses for SMA")
    return options


def with_pcie(options: Options) -> Options:
    if (generation := os.environ.get("PCIE") or options.pcie) not in GENERATIONS:
        raise BoardError(f"PCIE must be {' or '.join(GENERATIONS)}, not {generation!r}")
    return dataclasses.replace(options, pcie=generation)


def read_autoneg(preset: str) -> bool:
    if (choice := os.environ.get("AUTONEG") or "on") not in ("on", "off"):
        raise BoardError(f"AUTONEG must be on or off, not {choice!r}")
    if choice == "off" and PRESETS[preset].link != "gbe":
        raise BoardError(f"only GbE negotiates, so the preset {preset} has no use for AUTONEG")
    return choice == "on"


def read_header(variable: str, preset: str) -> Path | None:
    if not (name := os.environ.get(variable)):
        return None
    header = Path(os.path.expanduser(name))  # noqa: PTH111, which raises for an unknown user
    if not PRESETS[preset].decodes:
        raise BoardError(f"the preset {preset} only delivers datagrams, so it has no use for {variable}")
    if not header.is_file():
        raise BoardError(f"{variable} must be a C++ header, and {name!r} is not a file")
    return header


def read_settings() -> Path | None:
    if not (name := os.environ.get("SETTINGS")):
        return None
    path = Path(os.path.expanduser(name))  # noqa: PTH111, which raises for an unknown user
    if not path.is_file():
        raise BoardError(f"SETTINGS must be a settings file, and {name!r} is not a file")
    return path


def synthesise_card(options: Options) -> tuple[Path, str]:
    """The Verilog of the card for a user's detector, and that in words. Only this needs the venv."""
    from hls2rtl.estimates.fpga import Design
    from nanet import settings
    from nanet.errors import NanetError
    from nanet.settings.card_setup import Setup
    from nanet.shape import NA62, Shape
    from nanet_sim.building.build import build_target

    preset, flags = PRESETS[options.preset], dict(options.kernels)
    try:
        values = settings.read(options.settings, flags) if options.settings else {}
        if (link := values.get("link", preset.link)) != preset.link:
            fitting = " or ".join(name for name, each in PRESETS.items() if each.link == link)
            raise BoardError(f"{options.settings} has link = {link!r}, which needs the preset {fitting}")
        setup = Setup.as_given(values | flags)
        if not preset.decodes:
            setup = Setup(shape=Shape(max(setup.shape.boards, NA62.boards)))
        folder = build_target(f"verilog_{preset.card}", setup.own, setup.shape)
    except NanetError as error:
        raise BoardError(str(error)) from None
    words = f", for {setup.shape.in_words()}" * (setup.shape.built != NA62)
    words += f", with {setup.own.in_words()}" * bool(setup.own)
    verilog = folder / "rtl" / preset.card / f"{preset.card}.v"
    project.check_ram(Design(verilog.read_text(), preset.card, folder).rams().m20ks)
    return verilog, words and f"{words},"


def build(folder: Path, generated_rtl: Path, options: Options) -> None:
    own_card, words = synthesise_card(options) if options.kernels or options.settings else (None, "")
    project.write(folder, generated_rtl, options, own_card)
    print(f"The Quartus project of the preset {options.preset}{words} is in {folder}.", flush=True)
    if not shutil.which("quartus_sh"):
        print(
            "It has NOT been compiled, because quartus_sh is not on the path. Add the quartus/bin folder of\n"
            "Quartus Prime Standard and repeat this, or copy the project to a machine that has it, and run\n"
            "  quartus_sh -t compile.tcl"
        )
        return
    if subprocess.run(["quartus_sh", "-t", "compile.tcl"], cwd=folder, check=False).returncode != 0:
        raise BoardError(f"Quartus made no usable bitstream; see above, and the reports in {folder}")
    choices = f"PRESET={options.preset}" + f" SMA={options.sma}" * options.drives_sma
    choices += f" PCIE={options.pcie}" * (options.pcie != Options.pcie)
    print(f"The bitstream is {folder / BITSTREAM}. `make program {choices}` loads it.")


def program(folder: Path, preset: str, sma: str) -> None:
    bitstream, stamp = folder / BITSTREAM, folder / DIGEST
    remedy = f"run `make de5net PRESET={preset}` with Quartus on the path"
    if not bitstream.exists():
        raise BoardError(f"there is no {bitstream}; {remedy}")
    if stamp.exists() and bitstream.stat().st_mtime < stamp.stat().st_mtime:
        raise BoardError(f"{bitstream} is older than its project; {remedy}")
    if (built := project.sma_of(folder)) != sma:  # an output must never meet a cable that brings a signal
        raise BoardError(
            f"{bitstream} was built with SMA={built}, not SMA={sma}. Check the cable on SMA_CLKOUT, "
            f"which is an input only with SMA=burst, and repeat this with SMA={built}"
        )
    pcie = project.pcie_of(folder)
    if (wanted := os.environ.get("PCIE")) and wanted != pcie:
        raise BoardError(
            f"{bitstream} was built with PCIE={pcie}; run `make de5net PRESET={preset} PCIE={wanted}` first"
        )
    for tool in ("jtagconfig", "quartus_pgm"):
        if not shutil.which(tool):
            raise BoardError(f"{tool} is not on the path; it comes with Quartus and with its Programmer")

    cable, position = find_board(os.environ.get("CABLE", ""))
    command = ["quartus_pgm", "-c", cable, "-m", "jtag", "-o", f"p;{BITSTREAM}@{position}"]
    print(shlex.join(command), flush=True)
    if subprocess.run(command, cwd=folder, check=False).returncode != 0:
        raise BoardError(f"quartus_pgm could not load {bitstream} through {cable}; see above")
    print(AFTER_PROGRAMMING.format(preset=preset, pcie=pcie.title()))


def find_board(wanted: str) -> tuple[str, int]:
    """The cable's name, and the FPGA's place in its chain. `wanted` is a name or a number, or empty."""
    listing = subprocess.run(
        ["jtagconfig"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    ).stdout.strip()
    boards = []
    for number, cable, chain in re.findall(r"^(\d+)\) (.*\S) *((?:\n .*)*)", listing, re.MULTILINE):
        devices = re.findall(r"^ +([0-9A-F]{8})\b", chain, re.MULTILINE)
        if FPGA_ID in devices and wanted in ("", number, cable):
            boards.append((cable, devices.index(FPGA_ID) + 1))
    if len(boards) > 1:
        raise BoardError(f"several boards are connected; choose one with CABLE=number\n{listing}")
    if not boards:
        where = f"cable {wanted!r}" if wanted else "any cable"
        raise BoardError(
            f"there is no Stratix V 5SGXEA7 on {where}. Check the board's power, its USB lead, and that you "
            f"may open the USB device. jtagconfig says:\n{listing}"
        )
    return boards[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("action", choices=["targets", "build", "program"])
    arguments = parser.parse_args()
    try:
        options = with_pcie(with_sma(read_options()))
        folder = arguments.build / "de5net" / options.preset
        if arguments.action == "targets":
            # A card for the user's detector is synthesised by `build`, in a folder of its own.
            preset = options.design
            modules = preset.board_modules if options.kernels or options.settings else preset.modules
            print(*(f"verilog_{module}" for module in modules))
        elif arguments.action == "build":
            build(folder, arguments.build / "dev" / "rtl", options)
        else:
            program(folder, options.preset, options.sma)
    except (BoardError, OSError) as error:
        print(f"de5net: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
