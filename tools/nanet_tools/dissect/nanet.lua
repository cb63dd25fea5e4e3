-- Wireshark dissectors for NaNet-HLS: MGP, M2EGP, MTP and SRS over UDP, and raw M2EGP files.
-- `nanet wireshark --install` puts this file where Wireshark finds it, and writes your settings into the next three lines.
-- It has no bitwise operators, which the Lua 5.2 of Wireshark before 4.4 lacks.

local DEFAULT_PORTS = { boards = { 58913, 58914, 58915, 58916 }, mtp = "", m2egp = "", card = 58912 }
local DETECTOR = { channels_per_board = 512, mgp_version = 1, srs = false, sources = {} }
local MENU = {}

local SOURCE = 0x1C
local BOARDS = #DEFAULT_PORTS.boards
local CHANNELS_PER_BOARD = DETECTOR.channels_per_board
local MAX_PORT = 65535

-- Registers the fields of `proto`, each given as { type, name, label, ... }, and returns them by name.
local function declare(proto, rows)
    local fields, list = {}, {}
    for _, row in ipairs(rows) do
        local filter = proto.name:lower() .. "." .. row[2]
        fields[row[2]] = ProtoField[row[1]](filter, row[3], row[4], row[5], row[6])
        list[#list + 1] = fields[row[2]]
    end
    proto.fields = list
    return fields
end

-- Registers expert info for each reason, and returns a function that reports one.
local function complaints(proto, reasons)
    local experts, list = {}, {}
    for _, reason in ipairs(reasons) do
        local group, severity = expert.group.MALFORMED, expert.severity.ERROR
        if reason == "out_of_sequence" then
            group, severity = expert.group.SEQUENCE, expert.severity.WARN
        end
        experts[reason] = ProtoExpert.new(proto.name:lower() .. "." .. reason, reason, group, severity)
        list[#list + 1] = experts[reason]
    end
    proto.experts = list
    return function(pinfo, item, reason, detail, ...)
        local text = reason .. ": " .. detail:format(...)
        item:add_proto_expert_info(experts[reason], text)
        pinfo.cols.info:append(" [" .. text .. "]")
    end
end

-- Starts a packet's tree. Returns nothing if the capture, and not the sender, cut the packet short.
local function begin(proto, tvb, pinfo, tree)
    pinfo.cols.protocol = proto.name
    pinfo.cols.info = tvb:reported_len() .. " bytes"
    local item = tree:add(proto, tvb())
    if tvb:len() == tvb:reported_len() then return item end
    item:append_text(" [cut short by the capture]")
    pinfo.cols.info:append(" [cut short by the capture]")
end

local board_ports = {}

-- The board that a datagram goes to, if any.
local function board_of(pinfo)
    for board = 0, BOARDS - 1 do
        local port, source = board_ports[board], DETECTOR.sources[board]
        if port > 0 and port == pinfo.dst_port and (not source or Address.ip(source) == pinfo.net_src) then return board end
    end
end

local function summarise(pinfo, item, format, ...)
    pinfo.cols.info = format:format(...)
    item:append_text(", " .. format:format(...))
end

---------------------------------------------------------------------------------------------------- MGP

local mgp = Proto("mgp", "NaNet readout board packet")
local MGP_HEADER, MGP_MAX, MGP_VERSION = 16, 8972, DETECTOR.mgp_version
local HITS_PER_WORD, SLOT_CHANNELS = 4 - MGP_VERSION, MGP_VERSION == 1 and 512 or 65536
local g = declare(mgp, {
    { "uint8", "board", "Board" },
    { "uint8", "version", "Version" },
    { "uint8", "source", "Source", base.HEX },
    { "uint16", "count", "Fragments" },
    { "uint16", "sequence", "Sequence number" },
    { "uint32", "base", "Base timestamp" },
    { "uint32", "horizon", "Horizon" },
    { "uint16", "hit_count", "Hits" },
    { "none", "fragment", "Fragment" },
    { "uint8", "fragment.count", "Hits" },
    { "uint8", "fine", "Fine time" },
    { "uint16", "offset", "Clocks after the base" },
    { "uint32", "timestamp", "Timestamp" },
    { "uint16", "channel", "Channel" },
    { "uint16", "value", "Value" },
})
local mgp_complain = complaints(mgp, {
    "bad_length", "wrong_source", "wrong_version", "wrong_board", "bad_fragments", "out_of_sequence",
})

-- Wireshark comes back to packets in any order, so the first pass notes what each one should have been.
local next_sequence, expected_in_frame
function mgp.init() next_sequence, expected_in_frame = {}, {} end

local function fragment_bytes(hits) return 4 + 4 * math.ceil(hits / HITS_PER_WORD) end

-- Returns its hits, and the highest own channel in any slot, used or not.
local function add_fragment(item, range, base_time, board)
    local hits, fine = range(0, 1):uint(), range(1, 1):uint()
    local timestamp = math.floor((base_time + range(2, 2):le_uint()) % 2 ^ 32)
    local fragment = item:add(g.fragment, range)
    fragment:append_text((": timestamp %d fine %d hits %d"):format(timestamp, fine, hits))
    fragment:add(g["fragment.count"], range(0, 1))
    fragment:add(g.fine, range(1, 1))
    fragment:add_le(g.offset, range(2, 2))
    fragment:add(g.timestamp, range(2, 2), timestamp):set_generated()
    local highest = 0
    for slot = 0, (range:len() / 4 - 1) * HITS_PER_WORD - 1 do
        local word = range(4 + 4 * math.floor(slot / HITS_PER_WORD), 4)
        local own = math.floor(word:le_uint() / SLOT_CHANNELS ^ (slot % HITS_PER_WORD)) % SLOT_CHANNELS
        highest = math.max(highest, own)
        if slot < hits and own < CHANNELS_PER_BOARD then fragment:add(g.channel, word, CHANNELS_PER_BOARD * board + own) end
        if MGP_VERSION == 3 then fragment:add_le(g.value, word:range(2, 2)) end
    end
    return hits, highest
end

-- `port_board` is the board whose port this is, if any. The checks come in the decompressor's order.
local function dissect_mgp(tvb, pinfo, tree, port_board)
    local item, size = begin(mgp, tvb, pinfo, tree), tvb:len()
    if not item then return end
    local function complain(...) mgp_complain(pinfo, item, ...) end
    if size >= MGP_HEADER then
        for at, name in ipairs({ "board", "version", "source" }) do item:add(g[name], tvb(at, 1)) end
        item:add_le(g.count, tvb(4, 2))
        item:add_le(g.sequence, tvb(6, 2))
        item:add_le(g.base, tvb(8, 4))
        item:add_le(g.horizon, tvb(12, 4))
    end
    if size < MGP_HEADER or size > MGP_MAX or size % 4 ~= 0 then
        return complain("bad_length", "%d bytes, not a multiple of 4 from %d to %d", size, MGP_HEADER, MGP_MAX)
    end
    local board, version, source = tvb(1, 1):uint(), tvb(2, 1):uint(), tvb(3, 1):uint()
    if source ~= SOURCE then return complain("wrong_source", "source 0x%02x, not 0x%02x", source, SOURCE) end
    if version ~= MGP_VERSION then return complain("wrong_version", "version %d, not %d", version, MGP_VERSION) end
    if port_board and board ~= port_board then
        return complain("wrong_board", "board %d, on the port of board %d", board, port_board)
    end
    if board >= BOARDS then return complain("wrong_board", "there is no board %d", board) end

    local count, sequence, base_time = tvb(4, 2):le_uint(), tvb(6, 2):le_uint(), tvb(8, 4):le_uint()
    local at, found, hits, highest = MGP_HEADER, 0, 0, 0
    while at < size do
        local bytes = fragment_bytes(tvb(at, 1):uint())
        if at + bytes > size then
            return complain("bad_fragments", "the last fragment lacks %d bytes", at + bytes - size)
        end
        local more, channel = add_fragment(item, tvb(at, bytes), base_time, board)
        at, found, hits, highest = at + bytes, found + 1, hits + more, math.max(highest, channel)
    end
    if found ~= count then return complain("bad_fragments", "%d fragment(s) declared, %d found", count, found) end
    if highest >= CHANNELS_PER_BOARD then
        return complain("bad_fragments", "channel %d, on a board of %d", highest, CHANNELS_PER_BOARD)
    end
    item:add(g.hit_count, hits):set_generated()
    summarise(pinfo, item, "board %d seq %d base %d horizon %d fragments %d hits %d",
        board, sequence, base_time, tvb(12, 4):le_uint(), count, hits)

    if not pinfo.visited and not pinfo.in_error_pkt then
        if next_sequence[board] ~= sequence then expected_in_frame[pinfo.number] = next_sequence[board] end
        next_sequence[board] = (sequence + 1) % 65536
    end
    if expected_in_frame[pinfo.number] then
        complain("out_of_sequence", "expected seq %d", expected_in_frame[pinfo.number])
    end
end

-------------------------------------------------------------------------------------------------- M2EGP

local m2egp = Proto("m2egp", "NaNet merged events")
local WORD, MARKER, MARKER_WITH_VALUES = 16, 0xFFFF, 0xFFFE
local MAX_DAMAGE, MAX_EVENT = 33 * WORD, 65 * WORD
local COUNTS = 4
local BOARDS_IN_COUNT = math.ceil(BOARDS / COUNTS)
local FLAGS = { "truncated", "lost_packet", "repeated_packet", "reordered_packet", "late_fragment", "missing_board" }
local event_rows = {
    { "none", "event", "Event" },
    { "uint8", "fine", "Fine time" },
    { "uint32", "timestamp", "Timestamp" },
    { "uint8", "count", "Hits" },
    { "uint16", "marker", "Marker", base.HEX },
    { "uint8", "board_hits", "Hits of a board" },
    { "uint16", "flags", "Flags", base.HEX },
    { "uint16", "channel", "Channel" },
    { "uint16", "value", "Value" },
}
for index, name in ipairs(FLAGS) do
    event_rows[#event_rows + 1] = { "bool", "flags." .. name, name, 16, nil, math.floor(2 ^ (index - 1)) }
end
local e = declare(m2egp, event_rows)
local m2egp_complain = complaints(m2egp, { "bad_length", "wrong_marker", "bad_hits" })

local function event_bytes(hits, values) return WORD * (1 + (values and 2 or 1) * math.ceil(hits / 8)) end

local function is_header(bytes, at) return bytes:byte(at + 8) == 255 and bytes:byte(at + 7) >= 254 end

-- The length of the event, sound or not, that `bytes` start with. Damage ends at a marker, wherever no hit can
-- look like one.
local function piece_bytes(bytes)
    local size, wanted, watched = WORD, MAX_DAMAGE, MAX_DAMAGE
    if is_header(bytes, 0) then
        wanted = event_bytes(bytes:byte(6), bytes:byte(7) == 254)
        watched = BOARDS * CHANNELS_PER_BOARD <= MARKER_WITH_VALUES and event_bytes(bytes:byte(6)) or 0
    end
    while size < wanted and not (size < watched and is_header(bytes, size)) do size = size + WORD end
    return math.min(size, #bytes)
end

local function count_label(place)
    local first = place * BOARDS_IN_COUNT
    if BOARDS_IN_COUNT == 1 then return ("Hits of board %d"):format(first) end
    return ("Hits of boards %d to %d"):format(first, first + BOARDS_IN_COUNT - 1)
end

-- Returns the event's hits, or nothing if it is malformed.
local function add_event(pinfo, item, range)
    local event, size = item:add(e.event, range), range:len()
    local function complain(...) m2egp_complain(pinfo, event, ...) end
    if size < WORD then return complain("bad_length", "%d bytes, where a header has %d", size, WORD) end
    local count, marker = range(5, 1):uint(), range(6, 2):le_uint()
    local values = marker == MARKER_WITH_VALUES
    if marker ~= MARKER and not values then return complain("wrong_marker", "marker 0x%04x, not 0x%04x", marker, MARKER) end
    event:append_text((": timestamp %d fine %d hits %d"):format(range(1, 4):le_uint(), range(0, 1):uint(), count))
    event:add(e.fine, range(0, 1))
    event:add_le(e.timestamp, range(1, 4))
    event:add(e.count, range(5, 1))
    event:add_le(e.marker, range(6, 2))
    local of_boards, highest = 0, 0
    for place = 0, COUNTS - 1 do
        local hits = range(8 + place, 1)
        event:add(e.board_hits, hits):set_text(("%s: %d"):format(count_label(place), hits:uint()))
        of_boards = of_boards + hits:uint()
    end
    local flags = event:add_le(e.flags, range(12, 2))
    for _, name in ipairs(FLAGS) do flags:add_le(e["flags." .. name], range(12, 2)) end
    if size ~= event_bytes(count, values) then
        return complain("bad_length", "%d bytes, where %d hit(s) take %d", size, count, event_bytes(count, values))
    end
    for hit = 0, count - 1 do
        event:add_le(e.channel, range(WORD + 2 * hit, 2))
        if values then event:add_le(e.value, range(event_bytes(count) + 2 * hit, 2)) end
        highest = math.max(highest, range(WORD + 2 * hit, 2):le_uint())
    end
    if of_boards ~= count then return complain("bad_hits", "%d hit(s), but the boards' add up to %d", count, of_boards) end
    if highest >= BOARDS * CHANNELS_PER_BOARD then return complain("bad_hits", "there is no channel %d", highest) end
    return count
end

function m2egp.dissector(tvb, pinfo, tree)
    local item = begin(m2egp, tvb, pinfo, tree)
    if not item then return end
    local at, events, hits = 0, 0, 0
    while at < tvb:len() do
        local size = piece_bytes(tvb:raw(at, math.min(MAX_EVENT, tvb:len() - at)))
        local count = add_event(pinfo, item, tvb(at, size))
        if not count then return end
        at, events, hits = at + size, events + 1, hits + count
    end
    summarise(pinfo, item, "events %d hits %d", events, hits)
end

-- A raw file opens as a capture of one event a frame. Each is handed on as an exported PDU, whose tags name
-- the dissector.
local PDU_TAGS = "\0\12\0\8m2egp\0\0\0" .. "\0\0\0\0"
local raw_file = FileHandler.new("NaNet M2EGP events", "m2egp", "Merged events, back to back", "rs")
raw_file.extensions = "m2egp"

function raw_file.read_open(file, capture)
    local header = file:read(WORD)
    file:seek("set", 0)
    if not header or #header < WORD or not is_header(header, 0) then return false end
    local a, b, c, d = header:byte(9, 12)
    if a + b + c + d ~= header:byte(6) then return false end
    capture.encap = wtap_encaps.WIRESHARK_UPPER_PDU
    return true
end

local function read_at(file, _, frame, offset)
    file:seek("set", offset)
    local bytes = file:read(MAX_EVENT)
    if not bytes or #bytes == 0 then return false end
    local size = piece_bytes(bytes)
    file:seek("set", offset + size)
    frame.rec_type, frame.encap = wtap_rec_types.PACKET, wtap_encaps.WIRESHARK_UPPER_PDU
    frame.data = PDU_TAGS .. bytes:sub(1, size)
    frame.captured_length, frame.original_length = #PDU_TAGS + size, #PDU_TAGS + size
    return true
end

raw_file.seek_read = read_at
function raw_file.read(file, capture, frame)
    local offset = file:seek()
    return read_at(file, capture, frame, offset) and offset
end

---------------------------------------------------------------------------------------------------- MTP

local mtp = Proto("mtp", "NaNet trigger primitives")
local MTP_HEADER, FIRST_PRIMITIVE = 8, 12
-- Of lines 0 to 7. The last two are the top bits of the counts, unless the menu has those lines.
local LINE_BITS = { [0] = 0x0400, 0x0800, 0x1000, 0x2000, 0x0008, 0x0080, 0x0040, 0x0004 }
local LINES_WITH_OWN_BITS = 6
local t = declare(mtp, {
    { "uint24", "frame", "Frame" },
    { "uint8", "source", "Source", base.HEX },
    { "uint16", "length", "Length" },
    { "uint8", "count", "Primitives" },
    { "uint8", "sub_id", "Sub-id" },
    { "uint32", "time_word", "Time word" },
    { "none", "primitive", "Primitive" },
    { "uint8", "fine", "Fine time" },
    { "uint8", "clock", "Clock within the frame" },
    { "uint32", "timestamp", "Timestamp" },
    { "uint16", "id", "Id", base.HEX },
    { "uint16", "rings", "Rings", base.DEC, nil, MENU[7] and 0x0003 or 0x0007 },
    { "uint16", "electrons", "Electron-like rings", base.DEC, nil, MENU[6] and 0x0030 or 0x0070 },
    { "bool", "cut", "Thinned to 64 hits", 16, nil, 0x0100 },
    { "bool", "flagged", "The event has a flag", 16, nil, 0x0200 },
    { "uint8", "line", "Line that fired" },
    { "string", "line_name", "Its name" },
})
local mtp_complain = complaints(mtp, { "bad_length", "wrong_source", "bad_primitives" })

-- Returns the reason, its wording and that wording's numbers, or nothing for a sound packet.
local function mtp_fault(tvb)
    local size = tvb:len()
    if size < MTP_HEADER or size % 4 ~= 0 then
        return "bad_length", "%d bytes, not a multiple of 4 from %d up", size, MTP_HEADER
    end
    local source, length, count = tvb(3, 1):uint(), tvb(4, 2):le_uint(), tvb(6, 1):uint()
    if source ~= SOURCE then return "wrong_source", "source 0x%02x, not 0x%02x", source, SOURCE end
    if length ~= size then return "bad_length", "%d bytes declared, %d found", length, size end
    if size ~= (count > 0 and FIRST_PRIMITIVE + 4 * count or MTP_HEADER) then
        return "bad_primitives", "%d primitive(s) do not fill %d bytes", count, size
    end
    if count > 0 and tvb(8, 4):le_uint() ~= tvb(0, 3):le_uint() then
        return "bad_primitives", "the time word is not the frame"
    end
    for at = FIRST_PRIMITIVE, size - 4, 4 do
        if tvb(at + 3, 1):bitfield(1) == 0 then return "bad_primitives", "an id lacks bit 14" end
    end
end

local function add_lines(id, bytes)
    local bits = bytes:le_uint()
    for line = 0, #LINE_BITS do
        if (line < LINES_WITH_OWN_BITS or MENU[line]) and math.floor(bits / LINE_BITS[line]) % 2 == 1 then
            local item = id:add(t.line, bytes, line)
            if MENU[line] then item:add(t.line_name, bytes, MENU[line]):set_generated() end
        end
    end
end

function mtp.dissector(tvb, pinfo, tree)
    local item, size = begin(mtp, tvb, pinfo, tree), tvb:len()
    if not item then return end
    if size >= MTP_HEADER then
        item:add_le(t.frame, tvb(0, 3))
        item:add(t.source, tvb(3, 1))
        item:add_le(t.length, tvb(4, 2))
        item:add(t.count, tvb(6, 1))
        item:add(t.sub_id, tvb(7, 1))
    end
    if size >= FIRST_PRIMITIVE then item:add_le(t.time_word, tvb(8, 4)) end
    if mtp_fault(tvb) then return mtp_complain(pinfo, item, mtp_fault(tvb)) end
    local frame = tvb(0, 3):le_uint()
    for at = FIRST_PRIMITIVE, size - 4, 4 do
        local timestamp = 256 * frame + tvb(at + 1, 1):uint()
        local primitive = item:add(t.primitive, tvb(at, 4))
        primitive:append_text((": timestamp %d fine %d"):format(timestamp, tvb(at, 1):uint()))
        primitive:add(t.fine, tvb(at, 1))
        primitive:add(t.clock, tvb(at + 1, 1))
        primitive:add(t.timestamp, tvb(at + 1, 1), timestamp):set_generated()
        local id = primitive:add_le(t.id, tvb(at + 2, 2))
        for _, name in ipairs({ "rings", "electrons", "cut", "flagged" }) do id:add_le(t[name], tvb(at + 2, 2)) end
        add_lines(id, tvb(at + 2, 2))
    end
    summarise(pinfo, item, "frame %d sub-id %d primitives %d", frame, tvb(7, 1):uint(), tvb(6, 1):uint())
end

---------------------------------------------------------------------------------------------------- SRS

local srs = Proto("srs", "Scalable Readout System, VMM3a")
local SRS_HEADER, SRS_RECORD, SRS_CHIPS, SRS_OFFSETS = 16, 6, 16, 16
local s = declare(srs, {
    { "uint32", "sequence", "Frame counter" },
    { "uint8", "fec", "FEC", base.DEC, nil, 0xF0 },
    { "uint8", "board", "Board" },
    { "uint32", "sent_at", "Time of sending" },
    { "uint32", "marked_chips", "Chips with a marker in the datagram before", base.HEX },
    { "uint16", "hit_count", "Hits" },
    { "uint16", "marker_count", "Markers" },
    { "none", "marker", "Marker" },
    { "uint8", "marker.chip", "Chip" },
    { "uint64", "marker.time", "Time" },
    { "none", "hit", "Hit" },
    { "uint32", "offset", "Offset", base.DEC, nil, 0xF8000000 },
    { "uint32", "chip", "Chip", base.DEC, nil, 0x07C00000 },
    { "uint32", "adc", "ADC", base.DEC, nil, 0x003FF000 },
    { "uint16", "bcid", "BCID" },
    { "bool", "over_threshold", "Over threshold", 16, nil, 0x4000 },
    { "uint16", "channel", "Channel of the FEC" },
    { "uint16", "detector_channel", "Channel of the detector" },
    { "none", "foreign_hit", "Its chip is beyond the board's channels" },
    { "uint8", "tdc", "TDC" },
    { "uint64", "timestamp", "Timestamp" },
    { "none", "no_time", "No time: its chip has sent no marker yet" },
    { "none", "invalid_offset", "No time: the offset is invalid" },
})
local srs_complain = complaints(srs, { "bad_length", "wrong_signature", "out_of_sequence" })

-- What each FEC has sent so far, and what it had sent before each frame: the next counter, and by chip the markers.
local fec_states, state_before_frame
function srs.init() fec_states, state_before_frame = {}, {} end

local BCID_OF_GRAY = { [0] = 0 }
for bit = 0, 11 do
    local half = math.floor(2 ^ bit)
    for code = 0, half - 1 do BCID_OF_GRAY[half + code] = 2 * half - 1 - BCID_OF_GRAY[code] end
end

local function has_srs_signature(tvb) return tvb:len() >= 7 and tvb:raw(4, 3) == "VM3" end

local function wide(time) return UInt64.new(time % 4294967296, math.floor(time / 4294967296)) end

-- Both of these return the name of what is unusual about the record, if anything is.
local function add_srs_marker(item, range, markers)
    local chip, time = range:bitfield(33, 5), 1024 * range(0, 4):uint() + range:bitfield(38, 10)
    local marker = item:add(s.marker, range)
    marker:append_text((": %d chip %d"):format(time, chip))
    marker:add(s["marker.chip"], range(4, 1), chip)
    marker:add(s["marker.time"], range, wide(time))
    if chip >= SRS_CHIPS then return "trigger_markers" end
    markers[chip] = time > 0 and time or nil
end

local function add_srs_hit(item, range, markers, board)
    local word, hit = range(0, 4), item:add(s.hit, range)
    local offset, chip, bcid = word:bitfield(0, 5), word:bitfield(5, 5), BCID_OF_GRAY[word:bitfield(20, 12)]
    local channel = 64 * chip + range:bitfield(34, 6)
    for _, name in ipairs({ "offset", "chip", "adc" }) do hit:add(s[name], word) end
    hit:add(s.bcid, range(2, 2), bcid)
    hit:add(s.over_threshold, range(4, 2))
    hit:add(s.channel, range(4, 1), channel)
    local is_foreign = board and channel >= CHANNELS_PER_BOARD
    if board and not is_foreign then
        hit:add(s.detector_channel, range(4, 1), CHANNELS_PER_BOARD * board + channel):set_generated()
    end
    hit:add(s.tdc, range(5, 1))
    hit:append_text((": channel %d adc %d"):format(channel, word:bitfield(10, 10)))
    if offset == 31 then offset = -1 end
    local fault = not markers[chip] and "no_time" or offset >= SRS_OFFSETS and "invalid_offset"
    if fault then
        hit:add(s[fault], word):set_generated()
        return fault
    end
    hit:add(s.timestamp, word, wide((markers[chip] + 4096 * offset + bcid) % 4398046511104)):set_generated()
    if is_foreign then
        hit:add(s.foreign_hit, word):set_generated()
        return "foreign_hit"
    end
end

function srs.dissector(tvb, pinfo, tree)
    local item, size = begin(srs, tvb, pinfo, tree), tvb:len()
    if not item then return end
    local function complain(...) srs_complain(pinfo, item, ...) end
    local board = DETECTOR.srs and board_of(pinfo) or nil
    if board then item:add(s.board, board):set_generated() end
    if size >= SRS_HEADER then
        item:add(s.sequence, tvb(0, 4))
        item:add(s.fec, tvb(7, 1))
        item:add(s.sent_at, tvb(8, 4))
        item:add(s.marked_chips, tvb(12, 4))
    end
    if size < SRS_HEADER or (size - SRS_HEADER) % SRS_RECORD ~= 0 then
        return complain("bad_length", "%d bytes, not a header of %d and whole records of %d", size, SRS_HEADER, SRS_RECORD)
    end
    if not has_srs_signature(tvb) then
        return complain("wrong_signature", "0x%06x in place of the letters VM3", tvb(4, 3):uint())
    end

    local sequence, fec = tvb(0, 4):uint(), tvb(7, 1):bitfield(0, 4)
    local sender, is_new = ("%s %d"):format(tostring(pinfo.src), fec), not pinfo.visited and not pinfo.in_error_pkt
    if is_new then state_before_frame[pinfo.number] = fec_states[sender] end
    local before, markers = state_before_frame[pinfo.number] or { markers = {} }, {}
    for chip, time in pairs(before.markers) do markers[chip] = time end
    local hits, marks, unusual = 0, 0, {}
    for at = SRS_HEADER, size - SRS_RECORD, SRS_RECORD do
        local range, name = tvb(at, SRS_RECORD), nil
        if range:bitfield(32, 1) == 1 then
            hits, name = hits + 1, add_srs_hit(item, range, markers, board)
        else
            marks, name = marks + 1, add_srs_marker(item, range, markers)
        end
        if name then unusual[name] = (unusual[name] or 0) + 1 end
    end
    if is_new then fec_states[sender] = { sequence = (sequence + 1) % 4294967296, markers = markers } end

    item:add(s.marker_count, marks):set_generated()
    item:add(s.hit_count, hits):set_generated()
    local rest = ""
    for _, name in ipairs({ "no_time", "invalid_offset", "trigger_markers", "foreign_hit" }) do
        if unusual[name] then rest = ("%s %s %d"):format(rest, name, unusual[name]) end
    end
    summarise(pinfo, item, "%sFEC %d seq %d markers %d hits %d%s", board and ("board %d "):format(board) or "", fec, sequence, marks, hits, rest)
    if before.sequence and before.sequence ~= sequence then complain("out_of_sequence", "expected seq %d", before.sequence) end
end

srs:register_heuristic("udp", function(tvb, pinfo, tree)
    if not has_srs_signature(tvb) then return false end
    srs.dissector:call(tvb, pinfo, tree)
    return true
end)

-------------------------------------------------------------------------------------------------- Ports

local nanet = Proto("nanet", "NaNet-HLS")
for board = 0, BOARDS - 1 do
    nanet.prefs["board" .. board .. "_port"] = Pref.uint(
        ("Board %d's UDP port"):format(board), DEFAULT_PORTS.boards[board + 1], "Where it sends; 0 for nowhere")
end
nanet.prefs.mtp_ports = Pref.range("MTP UDP ports", DEFAULT_PORTS.mtp, "Where primitives go", MAX_PORT)
nanet.prefs.m2egp_ports = Pref.range("M2EGP UDP ports", DEFAULT_PORTS.m2egp, "Where a program sends merged events", MAX_PORT)
nanet.prefs.card_port = Pref.uint("The card's UDP port", DEFAULT_PORTS.card, "Primitives from it are found at any port")

local udp = DissectorTable.get("udp.port")
local mtp_ports, m2egp_ports, card_port
local bound = {}

local function port_set(ranges)
    local ports = {}
    for first, last in tostring(ranges):gmatch("(%d+)%-?(%d*)") do
        for port = tonumber(first), tonumber(last) or tonumber(first) do ports[port] = true end
    end
    return ports
end

-- The rule of nanet.formats.ports. Returning 0 leaves a datagram to other dissectors.
function nanet.dissector(tvb, pinfo, tree)
    local port, board = pinfo.dst_port, board_of(pinfo)
    if has_srs_signature(tvb) then
        srs.dissector:call(tvb, pinfo, tree)
    elseif m2egp_ports[port] then
        m2egp.dissector:call(tvb, pinfo, tree)
    elseif mtp_ports[port] and not board then
        mtp.dissector:call(tvb, pinfo, tree)
    elseif (pinfo.src_port == card_port or mtp_ports[port]) and not mtp_fault(tvb) then
        mtp.dissector:call(tvb, pinfo, tree)
    elseif board and DETECTOR.srs then
        srs.dissector:call(tvb, pinfo, tree)
    elseif board then
        dissect_mgp(tvb, pinfo, tree, board)
    else
        return 0
    end
end

function mgp.dissector(tvb, pinfo, tree) dissect_mgp(tvb, pinfo, tree, board_of(pinfo)) end

local function bind()
    -- A port goes back to the dissector that had it.
    for port, earlier in pairs(bound) do
        udp:remove(port, nanet)
        if earlier then udp:add(port, earlier) end
    end
    bound, card_port = {}, nanet.prefs.card_port
    mtp_ports, m2egp_ports = port_set(nanet.prefs.mtp_ports), port_set(nanet.prefs.m2egp_ports)
    local own_ports = { [card_port] = true }
    for board = 0, BOARDS - 1 do
        board_ports[board] = nanet.prefs["board" .. board .. "_port"]
        own_ports[board_ports[board]] = true
    end
    for _, ports in ipairs({ own_ports, mtp_ports, m2egp_ports }) do
        for port in pairs(ports) do
            if bound[port] == nil and port > 0 and port <= MAX_PORT then
                bound[port] = udp:get_dissector(port) or false
                udp:add(port, nanet)
            end
        end
    end
end

nanet.prefs_changed = bind
bind()
for _, proto in ipairs({ mgp, m2egp, mtp, srs }) do udp:add_for_decode_as(proto) end
register_filehandler(raw_file)
