"""The files of a result folder."""

RINGS, EVENTS, DATAGRAMS, TX, STATS = NAMES = (
    "rings.csv",
    "events.jsonl",
    "datagrams.jsonl",
    "tx.pcap",
    "stats.json",
)
# Users have files of these names too, so only those that a run wrote are ever replaced.
PRIMITIVES, SCORES, GEOMETRY, TRUTH, SETTINGS, ROOT, M2EGP = COMMON_NAMES = (
    "primitives.csv",
    "scores.csv",
    "geometry.csv",
    "truth.jsonl",
    "settings.toml",
    "result.root",
    "events.m2egp",
)
FURTHER_FORMATS = {"root": ROOT, "m2egp": M2EGP}

OLDER_RING_COLUMNS = ("event", "timestamp", "fine", "ring", "x_mm", "y_mm", "r_mm", "hits")
RING_COLUMNS = (*OLDER_RING_COLUMNS, "flags", "quality_mm")
PRIMITIVE_COLUMNS = ("event", "timestamp", "fine", "id")
SCORE_COLUMNS = ("event", "timestamp", "fine", "score_0", "score_1", "score_2", "score_3")
