"""What a run's counters suggest to someone who expected more."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from ipaddress import IPv4Address
from typing import Any

from nanet.own import contracts
from nanet.packets.headers import TELLING_FRAMES, Flow, Sender, Survey
from nanet.results.board_faults import by_board
from nanet.results.board_hints import BoardHints
from nanet.results.board_names import named, share
from nanet.results.decisions import MERGED
from nanet.results.hit_hints import hit_hints
from nanet.results.pulse_hints import pulse_hints
from nanet.results.sender_hints import SenderHints, srs_hint
from nanet.results.trigger_summary import trigger_hints
from nanet.settings.addresses import Addresses
from nanet.shape import Shape
from nanet.units import MAX_FRAME_BYTES, MAX_RING_HITS

PORTS_LISTED = 4
NEARLY_ALL = 0.9


def hints(
    stats: Mapping[str, Any], links: Sequence[Addresses], surveys: Sequence[Survey] | None, promiscuous: bool
) -> list[str]:
    """On a real card, whose frames the host never sees, there are no `surveys`."""
    shape, notes = Shape(**stats.get("shape", {})), []
    merges = stats["mode"] != "raw"
    of_srs = sum(survey.srs_datagrams for survey in surveys or ())
    if surveys and of_srs and merges and not (shape.srs or stats["counters"][MERGED]):
        notes.append(srs_hint(links, surveys, promiscuous))
        if of_srs >= NEARLY_ALL * sum(survey.kinds["UDP"] for survey in surveys):
            return notes
    # In raw mode the senders need not be boards.
    surveyed = surveys if surveys and (merges or links[0].sources) else ()
    senders = SenderHints(links, surveyed, promiscuous, shape, not stats["settings"].get("decoder"))
    seen: Sequence[Survey | None] = surveys or [None] * len(links)
    for link, (figures, addresses, survey) in enumerate(zip(stats["links"], links, seen, strict=True)):
        if "nic" in stats:  # libnanet gives the advice on a network interface
            break
        prefix, card = (f"link {link}: ", "the link") if len(links) > 1 else ("", "the card")
        found: list[str] = []
        # A promiscuous card still drops ARP and pings for others, but no option would change that.
        if not promiscuous and (lost := _count(figures["dropped"], "other_mac", "other_ip")):
            if survey:
                found += _wrong_address(figures["frames_in"], addresses, survey, card)
            else:
                found.append(
                    f"{share(lost, figures['frames_in'])} for other addresses; {card} is {addresses.ip} "
                    f"at {addresses.mac.hex(':')}; use --ip, --mac or --promiscuous"
                )
        found += _wrong_checksums(figures, addresses, survey, promiscuous)
        found += _of_link(figures, addresses, survey, card, stats["mode"], senders.explained)
        notes += [prefix + note for note in found]
    if senders.sharing:  # the boards' counters then mix several boards, and would mislead
        return [*notes, *senders]
    return [
        *notes,
        *(senders if stats["dropped"].get("unknown_port") else ()),
        *BoardHints(stats, links[0], shape, senders.mgp_versions if surveys else None),
        *hit_hints(stats, links[0], shape),
        *_of_card(stats, links[0], shape),
        *contracts.hints(stats["counters"]),
        *trigger_hints(stats),
    ]


def _count(losses: Mapping[str, int], *reasons: str) -> int:
    return sum(losses.get(reason, 0) for reason in reasons)


def _of_link(
    figures: Mapping[str, Any],
    addresses: Addresses,
    survey: Survey | None,
    card: str,
    mode: str,
    explained: Collection[Sender],
) -> Iterator[str]:
    frames, dropped, unsent = figures["frames_in"], figures["dropped"], figures["unsent"]
    if frames == 0:
        yield f"no frame reached {card}"
    elif survey and not survey.kinds["UDP"]:
        kinds = ", ".join(f"{count} {kind}" for kind, count in survey.kinds.most_common())
        yield f"no frame was UDP over IPv4: {kinds}"
    if lost := _count(dropped, "fcs", "error_character"):
        yield f"{share(lost, frames)} damaged on the wire; check the fibre and its transceivers"
    if lost := _count(dropped, "oversize"):
        cause = "lower the sender's MTU to 9000"
        if survey:
            cause = (
                f"the longest had {survey.longest}. The capturing machine has probably joined datagrams, or "
                f"not yet split them; capture after `ethtool -K INTERFACE gro off gso off`, or {cause}"
            )
        yield f"{share(lost, frames)} over {card}'s limit of {MAX_FRAME_BYTES} bytes; {cause}"
    lost = _count(dropped, "unknown_port")
    unknown = [s for s in explained if addresses.board_of(s.port, s.source) is None]
    lost -= sum(survey.senders[sender] for sender in unknown) if survey else 0
    if lost and addresses.sources and not survey:
        yield (
            f"{share(lost, frames)} for other UDP ports, or from other senders than "
            f"{named(addresses.boards, addresses)}; use --port or --sources"
        )
    elif lost > 0:
        ports = _other_ports(addresses, survey, {s.port for s in unknown}) if survey else "other UDP ports"
        yield (
            f"{share(lost, frames)} for {ports}; the boards' "
            f"{'port is' if len(set(addresses.ports)) == 1 else 'ports are'} {_board_ports(addresses)}; "
            f"use --port or {'' if mode == 'raw' else '--mode raw '}--promiscuous"
        )
    if lost := _count(dropped, "fragment"):
        yield f"{lost} frame(s) were IP fragments, which the card does not join; raise the sender's MTU"
    if lost := _count(dropped, "overflow"):
        yield f"{lost} datagram(s) were shed because they came faster than the card could work"
    if lost := _count(unsent, "unresolved"):
        yield (
            f"{lost} datagram(s) were not sent, because nobody answered ARP for their destination; "
            "if it does not speak ARP, give --primitives-mac or --set link_0.stack.destination_mac=MAC"
        )
    if lost := _count(unsent, "no_route"):
        yield f"{lost} datagram(s) were not sent, because {addresses.interface} has no route for them"


def _wrong_checksums(
    figures: Mapping[str, Any], addresses: Addresses, survey: Survey | None, promiscuous: bool
) -> Iterator[str]:
    """Ignoring checksums suits a sender that never gets them right. For any other it lets damage in."""
    frames, lost = figures["frames_in"], _count(figures["dropped"], "ip_checksum", "udp_checksum")
    if not lost:
        return
    bad = {
        flow: count
        for flow, count in (survey.bad_checksums if survey else {}).items()
        if addresses.takes_mac(flow.to.mac) or promiscuous
    }
    steady = {
        flow: count
        for flow, count in bad.items()
        if survey and count >= max(NEARLY_ALL * survey.flows[flow], TELLING_FRAMES)
    }
    offloaded, whose = min(sum(steady.values()), lost), ""
    if lost >= NEARLY_ALL * (lost + figures["datagrams"] + _count(figures["dropped"], "unknown_port")):
        offloaded = lost
    elif steady:
        senders = sorted({str(IPv4Address(flow.source)) for flow in steady})[:PORTS_LISTED]
        whose = f", nearly all that {', '.join(senders)} sent{_for(steady, addresses)}"
    if offloaded:
        yield (
            f"{share(offloaded, frames)} dropped for a wrong checksum{whose}, as when captured on a sender "
            "that offloads checksums; use --ignore-checksums"
        )
    if damaged := lost - offloaded:
        yield (
            f"{share(damaged, frames)} damaged{_for(bad.keys() - steady.keys(), addresses)}, and dropped "
            "for a wrong checksum; other frames were sound, so check the sender and the switches on the way"
        )


def _for(flows: Iterable[Flow], addresses: Addresses) -> str:
    found = {addresses.board_of(flow.to.port, IPv4Address(flow.source)) for flow in flows}
    boards = sorted(board for board in found if board is not None)
    return f" for {named(boards, addresses)}" if boards else ""


def _wrong_address(frames: int, addresses: Addresses, survey: Survey, card: str) -> Iterator[str]:
    """Names the commonest destination of UDP that is not the card's."""
    others: Counter[tuple[bytes, IPv4Address]] = Counter()
    for (mac, packed, _), count in survey.destinations.items():
        ip = IPv4Address(packed)
        if not (addresses.takes_mac(mac) and addresses.takes_ip(ip)):
            others[mac, ip] += count
    for (mac, ip), count in others.most_common(1):
        parts = []
        if not addresses.takes_ip(ip):
            parts.append((str(ip), str(addresses.ip), "--ip"))
        if not addresses.takes_mac(mac):
            parts.append((mac.hex(":"), addresses.mac.hex(":"), "--mac"))
        theirs, ours, options = zip(*parts, strict=True)
        rest = f", and {others.total() - count} for other addresses" if len(others) > 1 else ""
        yield (
            f"{share(count, frames)} for {' at '.join(theirs)}{rest}; {card} is {' at '.join(ours)}; "
            f"use {' with '.join(options)} or --promiscuous"
        )


def _in_a_row(addresses: Addresses) -> bool:
    return all(port == addresses.ports[0] + board for board, port in enumerate(addresses.ports))


def _board_ports(addresses: Addresses) -> str:
    ports = addresses.ports
    return f"{ports[0]} to {ports[-1]}" if _in_a_row(addresses) else ", ".join(map(str, dict.fromkeys(ports)))


def _other_ports(addresses: Addresses, survey: Survey, explained: Collection[int]) -> str:
    """Of the frames for the card; or of all, if those lost were let in by --promiscuous."""
    ours: Counter[int] = Counter()
    others: Counter[int] = Counter()
    for (mac, ip, port), count in survey.destinations.items():
        if port is not None and port not in addresses.ports and port not in explained:
            is_ours = addresses.takes_mac(mac) and addresses.takes_ip(IPv4Address(ip))
            (ours if is_ours else others)[port] += count
    if not (ports := ours or others):
        return "a port that the card does not take"
    listed = ", ".join(map(str, sorted(port for port, _ in ports.most_common(PORTS_LISTED))))
    return f"UDP port{'s' * (len(ports) > 1)} {listed}{' and others' * (len(ports) > PORTS_LISTED)}"


def _of_card(stats: Mapping[str, Any], addresses: Addresses, shape: Shape) -> Iterator[str]:
    dropped, counters = stats["dropped"], stats["counters"]
    lost = _count(dropped, "wrong_board")
    reached = named(by_board(counters, "decompressor[{}].dropped.wrong_board"), addresses)
    if lost and addresses.sources:
        yield (
            f"{lost} packet(s) from {reached} named another board; list --sources in the order of the "
            "boards' own numbers"
        )
    elif lost:
        ports = (
            f"{addresses.ports[0]} + b" if _in_a_row(addresses) else f"port b of {_board_ports(addresses)}"
        )
        yield (
            f"{lost} packet(s) came to another board's port; board b sends to {ports}, and these reached "
            f"{reached}; give --port one port a board"
        )
    noun = "channels" if shape.srs else "tubes"
    crowded = f"for hot {noun} use --mask, which `nanet align` finds; for pile-up, lower --window-ns"
    if events := stats["flagged"].get("truncated"):
        yield f"{events} event(s) had over 255 hits, and keep only the first 255; {crowded}"
    if events := stats["flagged"].get("thinned"):
        yield (
            f"{events} event(s) had over {MAX_RING_HITS} hits, and were thinned to {MAX_RING_HITS} for the "
            f"ring finder, which may then miss rings; {crowded}"
        )
    if lost := _count(dropped, "longer_than_buffer"):
        yield f"{lost} record(s) were longer than a buffer; raise --buffer-bytes"
    if lost := _count(dropped, "no_buffer", "stalled"):
        yield f"{lost} record(s) came faster than they could be written; raise --buffers or --buffer-bytes"
    if lost := _count(stats["unsent"], "blocked_primitive"):
        yield f"{lost} primitive(s) were not sent, because frames came faster than the link took them"
    if lost := _count(stats["unsent"], "stray_primitive"):
        cause = (
            "their times were outside the burst; the boards' time must be the TTC's"
            if counters["ttc.starts"]
            else "no start of burst came; see ttc.source, and the burst signal on the TTC pins"
        )
        yield f"{lost} primitive(s) were not sent, because {cause}"
    yield from pulse_hints(counters)
    if hits := counters["ring_reco.table.unmapped_hits"]:
        yield f"{hits} hit(s) were on channels that the geometry lacks; is --geometry the right map?"
