#include <set>

#include "tcl/tb/tcl_bench.hpp"

using namespace nanet;
using namespace nanet::bench;

#define TCL_CASE(name) TEST_CASE_FIXTURE(TclBench, name)

TCL_CASE("the three streams run together, under back-pressure") {
  dut.set_stalls(0, 20);
  for (ClopSettings& clop : settings.clop) clop.buffer_bytes = 4000;
  settings.clop[NANET_RINGS].max_records = 64;
  start_all();
  send_mixture(1500);
  finish();
  for (unsigned stream = 0; stream < kClops; ++stream) {
    CHECK(counters.clop[stream].delivered == counters.clop[stream].records);
    CHECK(counters.clop[stream].closed > 3);
  }
  for (unsigned link = 0; link < kLinks; ++link) CHECK(kept[link].size() == sent[link].size());
}

TEST_CASE("while time stands still and records come one by one, the RTL gives the flits of the C++") {
  TclBench bench(true);
  bench.time_passes = false;
  bench.dut.set_stalls(0, 30);
  for (ClopSettings& clop : bench.settings.clop) clop.max_records = 70;
  bench.settings.clop[NANET_RAW].buffer_bytes = 4096;
  bench.start_all();
  for (unsigned i = 0; i < 100; ++i) {
    bench.send(i % kLinks, 3 * i);
    bench.send_events(1, 1 + i % 33);
    bench.send_rings(i, 1);
    bench.run_out(30);
  }
  bench.finish();
  for (const Host& host : bench.host) CHECK(host.records.size() == 100);
}

TCL_CASE("the forecast names where the open buffer and its index go on, and where the next ones start") {
  ClopSettings& clop = settings.clop[NANET_RAW];
  clop.buffers = 2;
  clop.max_records = 10;
  clop.timeout = 100'000;
  const auto forecasts = [&] {
    std::set<std::uint64_t> addresses;
    run_out(100);
    for (unsigned i = 0; i < 12; ++i, run(1)) {
      if (forecast.valid) addresses.insert(forecast.address.to_uint64());
    }
    return addresses;
  };
  const auto places = [&](unsigned buffer, unsigned bytes, unsigned index_bytes) {
    const std::uint64_t data = clop.base.to_uint64(), stride = clop.stride.to_uint64(),
                        index = clop.index_base.to_uint64(), index_stride = clop.index_stride.to_uint64();
    return std::set<std::uint64_t>{data + buffer * stride + bytes,
                                   index + buffer * index_stride + index_bytes, data + (1 - buffer) * stride,
                                   index + (1 - buffer) * index_stride};
  };

  CHECK(forecasts().empty());
  start(NANET_RAW);
  CHECK(forecasts() == places(0, 0, 0));
  for (unsigned i = 0; i < 19; ++i) send(0, 32);
  CHECK(forecasts() == places(1, 9 * 64, kLineBytes));
  finish();
  CHECK(forecasts().empty());
}

TCL_CASE("one link holds line rate at every size") {
  settings.clop[NANET_RAW].max_records = 200;
  start(NANET_RAW);
  for (unsigned i = 0; i < 700; ++i) send(2, 0);
  for (unsigned bytes = 0; bytes <= 200; ++bytes) send(2, bytes);
  for (const unsigned bytes : {1472, 8160, 8161, 8972, 8972, 8971, 130, 9174}) send(2, bytes);
  run_out(330);
  CHECK(counters.clop[NANET_RAW].delivered == sent[2].size());
  finish();
  CHECK(host[NANET_RAW].records.back().number == sent[2].size() - 1);
  CHECK(host[NANET_RAW].bubbles == 0);
}

TCL_CASE("four links of 1 kB datagrams pass at line rate, and a backlog leaves with no bubble") {
  settings.clop[NANET_RAW].buffers = 1;
  settings.clop[NANET_RAW].buffer_bytes = 32 * 1056;
  host[NANET_RAW].hold_clocks = Host::kNever;
  start(NANET_RAW);
  for (unsigned i = 0; i < 64; ++i) send(i % kLinks, 1024);
  run_out(50);
  REQUIRE(host[NANET_RAW].sizes() == Numbers{32});

  host[NANET_RAW].hold_clocks = 0;
  const unsigned flits = host[NANET_RAW].flits;
  while (host[NANET_RAW].flits == flits) run(1);
  run(32 * 33 + 4);
  REQUIRE(host[NANET_RAW].sizes() == Numbers{32, 32});
  for (unsigned i = 0; i < 64; ++i) {
    CHECK(read_as<nanet_datagram>(host[NANET_RAW].records[i].bytes).link ==
          (read_as<nanet_datagram>(host[NANET_RAW].records[0].bytes).link + i) % kLinks);
  }
  stop_all();

  settings.clop[NANET_RAW].buffers = 3;
  start(NANET_RAW);
  for (unsigned i = 0; i < 128; ++i) send(i % kLinks, 1024);
  run_out(4 * 33 + 20);
  CHECK(host[NANET_RAW].records.size() == 192);
  CHECK(host[NANET_RAW].records.at(64).number == 0);
  CHECK(host[NANET_RAW].bubbles == 0);
  finish();
}

TCL_CASE("four links of the longest datagrams lose nothing") {
  start(NANET_RAW);
  for (unsigned i = 0; i < 16; ++i) send(i % kLinks, NANET_MAX_PAYLOAD_BYTES);
  finish();
  CHECK(host[NANET_RAW].records.size() == 16);
}

TCL_CASE("a lone 1 kB datagram's footer leaves within 49 clocks, and carries its stamps") {
  settings.clop[NANET_RAW].max_records = 1;
  start(NANET_RAW);
  send(1, 1024);
  run_out();
  const unsigned last_beat = clock - 1;
  const unsigned arrival = now - 1;
  run(100);
  REQUIRE(host[NANET_RAW].reasons() == Numbers{NANET_FULL});
  const unsigned latency = host[NANET_RAW].last_flit_clock - last_beat;
  report_latency(latency, "from the last beat of a 1 kB datagram to its footer");
  CHECK(latency <= 49);
  CHECK(host[NANET_RAW].flits == 35);
  const nanet_footer footer = host[NANET_RAW].footers[0];
  const unsigned stamp = read_as<nanet_datagram>(host[NANET_RAW].records[0].bytes).stamp;
  CHECK(stamp - arrival <= 2);  // the time is read within the intake's pipeline
  CHECK(footer.opened == stamp);
  CHECK(footer.arrived == stamp);
  CHECK(footer.closed - stamp - 1 < 12);
  finish();
}

TCL_CASE("only good datagrams for the raw stream are kept") {
  start(NANET_RAW);
  send(0, 100, kBoardPort, true);
  send(0, 33);
  send(0, 100, kOtherPort);
  send(0, 0, kBoardPort, true);
  send(0, 9);
  run_out(5);
  routes.raw_any_port = true;
  send(0, 70, kOtherPort);
  run_out(5);
  routes.to_raw = false;
  send(0, 70);
  finish();
  CHECK(kept[0] == Numbers{0, 2, 3});
  CHECK(counters.clop[NANET_RAW].records == 3);
}

TCL_CASE("the prescale keeps the same slices of every board, and begins afresh with a burst") {
  settings.prescale = 4;
  routes.raw_any_port = true;
  start(NANET_RAW);
  const auto send_slices = [&](unsigned slices) {
    for (unsigned slice = 0; slice < slices; ++slice) {
      for (const unsigned port : {kBoardPort, kBoardPort + 1, kBoardPort + 2, kOtherPort}) send(0, 40, port);
      send(3, 40, kBoardPort + 3, true);
      send(3, 40, kBoardPort + 3);
    }
    run_out(50);
  };
  send_slices(6);
  ++settled;
  send_slices(2);
  finish();
  CHECK(kept[0] == Numbers{0, 1, 2, 3, 16, 17, 18, 19, 24, 25, 26, 27});
  CHECK(kept[3] == Numbers{0, 4, 6});
  CHECK(counters.clop[NANET_RAW].prescaled == 25);
  CHECK(host[NANET_RAW].sizes() == Numbers{10, 5, 0});
}

TCL_CASE("events of one word pass at one a clock, and rings at one in five, in packets of 256 bytes") {
  start_all();
  send_events(3200, 1);
  send_rings(0, 640);
  run_out(20);
  CHECK(counters.clop[NANET_EVENTS].delivered == 3200);
  CHECK(counters.clop[NANET_RINGS].delivered == 640);
  for (const unsigned stream : {NANET_EVENTS, NANET_RINGS}) {
    const Numbers& packets = host[stream].packet_bytes;
    CHECK(*std::min_element(packets.begin(), packets.end()) == 256);
    CHECK(host[stream].bubbles == 0);
  }
  finish();
}

TCL_CASE("a buffer closes as soon as it is known to be full") {
  settings.clop[NANET_EVENTS].buffer_bytes = 128;
  settings.clop[NANET_RINGS].buffer_bytes = 224;
  start_all();
  send_rings(0, 2);
  for (const unsigned granules : {3, 5, 3, 4, 2}) send_events(1, granules);
  run_out(30);
  CHECK(host[NANET_RINGS].reasons() == Numbers{NANET_FULL});
  finish();
  CHECK(host[NANET_EVENTS].sizes() == Numbers{2, 2, 1, 0});
  CHECK(host[NANET_EVENTS].reasons() == Numbers{NANET_FULL, NANET_FULL, NANET_STOPPING, NANET_STOPPED});
}

TCL_CASE("a buffer closes when its time runs out, between records, and never empty") {
  settings.clop[NANET_EVENTS].timeout = 400;
  start(NANET_EVENTS);
  send_events(20, 33);
  run_out(1000);
  REQUIRE(host[NANET_EVENTS].reasons() == Numbers{NANET_TIMED_OUT, NANET_TIMED_OUT});
  CHECK(host[NANET_EVENTS].sizes() == Numbers{13, 7});
  const nanet_footer footer = host[NANET_EVENTS].footers[0];
  CHECK(footer.arrived - footer.opened == 12 * 33);
  CHECK(footer.closed - footer.opened - 400 < 10);
  finish();
}

TCL_CASE("a burst closes each buffer after the records that came before it") {
  start_all();
  for (unsigned link = 0; link < kLinks; ++link) send(link, 4000);
  run_out(2);
  send_events(3, 1);
  run_out(2);
  ++settled;
  send_rings(0, 1);  // overtaken by the wire
  send_events(2, 1);
  run(600);
  CHECK(host[NANET_RAW].sizes() == Numbers{4});
  CHECK(host[NANET_EVENTS].sizes() == Numbers{3});
  CHECK(host[NANET_RINGS].sizes() == Numbers{1});
  for (const Host& each : host) CHECK(each.reasons() == Numbers{NANET_BURST});
  finish();
}

TCL_CASE("the results that wait when a burst ends stay in its buffer") {
  start(NANET_RINGS);
  send_rings(0, 3);
  run(1);  // one is taken, and the others come as a FIFO would give them
  ++settled;
  run(20);
  send_rings(3, 1);
  finish();
  CHECK(host[NANET_RINGS].sizes() == Numbers{3, 1, 0});
}

TCL_CASE("a buffer closes before a gap, and events are numbered while the stream is stopped") {
  settings.clop[NANET_EVENTS].buffer_bytes = 256;
  send_events(5, 2);
  run_out(10);
  start_all();
  for (const unsigned granules : {3, 17, 33, 16}) send_events(1, granules);
  send_rings(~0U - 1, 4);
  send_rings(9, 1);
  finish();
  CHECK(counters.clop[NANET_EVENTS].idle == 5);
  CHECK(counters.clop[NANET_EVENTS].dropped.longer_than_buffer == 2);
  CHECK(host[NANET_EVENTS].drops() == Numbers{0, 2, 0});
  CHECK(host[NANET_EVENTS].footers.at(0).first == 5);
  CHECK(host[NANET_EVENTS].footers.at(1).first == 8);
  CHECK(host[NANET_RINGS].sizes() == Numbers{4, 1, 0});
  CHECK(host[NANET_RINGS].reasons() == Numbers{NANET_GAP, NANET_STOPPING, NANET_STOPPED});
}

TCL_CASE("a single buffer that comes back within a microsecond loses nothing") {
  for (unsigned stream = 0; stream < kClops; ++stream) {
    settings.clop[stream].buffers = 1;
    settings.clop[stream].buffer_bytes = 16384;
    host[stream].hold_clocks = 156;
  }
  start_all();
  send_mixture(2500);
  run_out(1000);
  finish();
  for (const ClopCounters& counts : counters.clop) CHECK(counts.delivered == counts.records);
}

TCL_CASE("a stream with no free buffer drops whole records and says so, while the others go on") {
  unsigned slow = NANET_RAW;
  SUBCASE("raw") {}
  SUBCASE("events") { slow = NANET_EVENTS; }
  SUBCASE("rings") { slow = NANET_RINGS; }
  settings.clop[slow].buffer_bytes = 1024;
  host[slow].hold_clocks = Host::kNever;
  start_all();
  send_mixture(3600);
  run(3000);
  REQUIRE(host[slow].footers.size() == 3);
  const unsigned lost = dropped(slow);
  REQUIRE(lost > 0);
  host[slow].hold_clocks = 0;
  run_out(3000);
  send_mixture(300);  // a link's gap shows at its next datagram
  finish();

  CHECK(host[slow].footers[3].dropped >= lost);
  CHECK(counters.clop[slow].dropped.no_buffer == dropped(slow));
  CHECK(host[slow].records.back().number + 1 == counters.clop[slow].records);
  for (unsigned stream = 0; stream < kClops; ++stream) CHECK((dropped(stream) == 0) == (stream != slow));
}

TEST_CASE_FIXTURE(TclBench,
                  "a stalled output holds up no input, and its drops are counted" * doctest::skip(!kOnRtl)) {
  for (ClopSettings& clop : settings.clop) clop.max_records = 10;
  SUBCASE("with the buffers used up") {}
  SUBCASE("with the orders piled up") {
    for (ClopSettings& clop : settings.clop) clop.buffers = 1024;
  }
  start_all();
  send_mixture(4000);
  run(100);
  dut.set_stalls(0, 100);
  run(3000);
  for (unsigned stream = 0; stream < kClops; ++stream) CHECK(counters.clop[stream].dropped.no_buffer == 0);
  dut.set_stalls(0, 30);
  finish();
  for (const ClopCounters& counts : counters.clop) CHECK(counts.dropped.stalled > 0);
}

TEST_CASE_FIXTURE(TclBench, "a stream is busy until its last footer has left" * doctest::skip(!kOnRtl)) {
  start(NANET_EVENTS);
  send_events(1, 1);
  run(10);
  dut.set_stalls(0, 100);
  settings.clop[NANET_EVENTS].run = false;
  run(200);
  CHECK(busy(NANET_EVENTS));
  dut.set_stalls(0, 0);
  finish();
}

TCL_CASE("a stop delivers what has a buffer, and counts the rest") {
  settings.clop[NANET_EVENTS].max_records = 4;
  host[NANET_EVENTS].hold_clocks = Host::kNever;
  start(NANET_EVENTS);
  send_events(21, 3);
  run_out(20);
  stop_all();
  CHECK(host[NANET_EVENTS].sizes() == Numbers{4, 4, 4, 0});
  CHECK(host[NANET_EVENTS].drops() == Numbers{0, 0, 0, 9});
  CHECK(counters.clop[NANET_EVENTS].dropped.no_buffer == 9);

  start(NANET_EVENTS);
  send_events(2, 3);
  finish();
  CHECK(host[NANET_EVENTS].footers.at(4).first == 21);
}

TCL_CASE("a restart a few clocks after a stop, at other addresses and under traffic, starts clean") {
  dut.set_stalls(0, 20);
  for (ClopSettings& clop : settings.clop) clop.buffer_bytes = 2048;
  start_all();
  send_mixture(3000);
  for (unsigned pause = 1; pause <= 6; ++pause) {
    run(450);
    for (ClopSettings& clop : settings.clop) clop.run = false;
    run(pause);
    for (unsigned stream = 0; stream < kClops; ++stream) {
      settings.clop[stream].base += 0x1000020;
      settings.clop[stream].buffers = 1 + pause % 3;
      settings.clop[stream].buffer_bytes = 1024 * pause;
      start(stream, 0);
    }
  }
  run(450);
  finish();
  for (unsigned stream = 0; stream < kClops; ++stream) {
    const Numbers reasons = host[stream].reasons();
    CHECK(std::count(reasons.begin(), reasons.end(), NANET_STOPPED) == 7);
    CHECK(counters.clop[stream].idle > 0);
    CHECK(counters.clop[stream].delivered > counters.clop[stream].records / 2);
  }
}

TCL_CASE("settings that make no sense write nothing, and the next run works") {
  const TclSettings sound = settings;
  unsigned released = 0;
  for (ClopSettings& clop : settings.clop) clop.timeout = 0;
  SUBCASE("no buffers") {
    for (ClopSettings& clop : settings.clop) clop.buffers = 0;
  }
  SUBCASE("no records") {
    for (ClopSettings& clop : settings.clop) clop.max_records = 0;
  }
  SUBCASE("no bytes") {
    for (ClopSettings& clop : settings.clop) clop.buffer_bytes = 31;
  }
  SUBCASE("released ahead") { released = 1; }
  start_all();
  for (ClopSettings& clop : settings.clop) clop.released = released;
  run(5);
  send_mixture(300);
  run_out(20);
  stop_all();
  for (unsigned stream = 0; stream < kClops; ++stream) {
    CHECK(host[stream].flits == 1);
    CHECK(host[stream].drops() == Numbers{counters.clop[stream].records.to_uint()});
  }

  settings = sound;
  start_all();
  send_mixture(300);
  finish();
  for (const Host& each : host) CHECK(each.drops().at(1) == 0);
}
