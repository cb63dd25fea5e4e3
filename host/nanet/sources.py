"""Where the card's sources are: the register map is read, and the engines are built, from them."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REGISTER_MAP = ROOT / "integration" / "registers" / "nanet.rdl"
