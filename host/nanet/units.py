"""Units, sizes and default addresses. Settings of the card have their defaults in the register map."""

# The clock, the boards and the channels here are NA62's. `nanet.shape.Shape` has those of any detector.
CLOCK_NS = 24.951059536
FINE_PER_CLOCK = 256
FINE_NS = CLOCK_NS / FINE_PER_CLOCK
TIMESTAMPS = 2**32
TIMES = TIMESTAMPS * FINE_PER_CLOCK  # in fine units, before they wrap
NS_PER_SECOND = 10**9
CYCLE_NS = 6.4
CYCLES_PER_CLOCK = CLOCK_NS / CYCLE_NS
TICKS_PER_SECOND = 16  # of the slow time that ARP goes by

MAX_LINKS = 4
MAX_BOARDS = 16
MAX_CHANNELS_PER_BOARD = 4096
BOARDS = 4
CHANNELS_PER_BOARD = 512
CHANNELS = BOARDS * CHANNELS_PER_BOARD

MIN_FRAME_BYTES = 60
MAX_FRAME_BYTES = 9216
MAX_SENT_PAYLOAD_BYTES = 8972

# Of a CLOP: the defaults, and the limits.
BUFFERS, BUFFER_BYTES = 8, 256 * 1024
MAX_BUFFERS, MAX_BUFFER_BYTES = 1024, 1 << 30

# The ring finder's lengths count quarters of its own millimetre. The scale is that millimetre's true length.
UNITS_PER_MM = 4
QUALITY_UNITS_PER_MM = 16
SCALE_STEPS = 10**6  # of its register, in a scale of 1
SCORE_STEPS = 1024  # of a classifier's score, in 1
MAX_THREADS = 256  # that find rings on the host

MAX_RING_HITS = 64  # of an event; the ring finder thins a larger one to these
FULL_WEIGHT = 7  # of a hit that lies on a triplet's circle
SMALLEST_RING_MM = 10  # that both searches find under every setting

MENU_LINES = 8
