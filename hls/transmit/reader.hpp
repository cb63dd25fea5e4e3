// The two ends of the reads: one kernel asks for descriptors and payloads, and one sorts the answers.
#pragma once

#include <hls_stream.h>

#include <cstddef>

#include "transmit/messages.hpp"

namespace nanet {
namespace transmit {

/// Asks for a payload only when its queue has room for all of it. Every batch and every job leaves a tag, in
/// order, whether or not it is read.
struct Reader {
  Descriptor held = {};
  bool holding = false;
  bool fits = false;
  LineCount promised = 0;

  void step(hls::stream<Batch>& batches, hls::stream<Descriptor>& descriptors,
            hls::stream<VirtualRead>& reads, hls::stream<Tag>& tags, const LineCount& freed,
            const bool& stopped) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY max = 0
    if (holding) {
      serve(reads, tags, freed, stopped);
    } else if (!batches.empty()) {
      const Batch batch = batches.read();
      reads.write(batch.read);
      tags.write({true, batch.ends, held.job});
    } else if (!descriptors.empty()) {
      held = descriptors.read();
      holding = true;
      fits = false;
    }
  }

 private:
  void serve(hls::stream<VirtualRead>& reads, hls::stream<Tag>& tags, const LineCount& freed, bool stopped) {
    if (!fits && !stopped) {
      fits = held.job.lines <= room_in_queue(promised, freed);
      return;
    }
    Job job = held.job;
    if (stopped) {
      if (job.failure == Failure::kNone) job.failure = Failure::kCancelled;
      job.lines = 0;
    } else if (job.lines != 0) {
      reads.write({held.address, job.lines});
      promised += job.lines;
    }
    tags.write({false, {}, job});
    holding = false;
  }
};

/// Checks descriptors, and queues payloads. A job follows its payload's last line, so it knows of any fault.
///
/// None of its queues can fill. It takes a clock for each tag, each line of payload and each descriptor.
template <unsigned Links>
struct Sorter {
  using Entry = ap_uint<8 * sizeof(nanet_descriptor)>;
  using Faults = decltype(VirtualLine::faults);

  Tag tag = {};
  bool has_tag = false;
  bool tag_has_lines = false;

  // The second descriptor of a line waits a clock.
  Entry second = 0;
  Faults second_faults = 0;
  bool has_second = false;

  void step(hls::stream<Tag>& tags, hls::stream<VirtualLine>& lines, hls::stream<Descriptor>& descriptors,
            hls::stream<Line>& payloads, hls::stream<Job>& jobs) {
#pragma HLS PIPELINE II = 1 style = flp
    if (!has_second && (has_tag ? tag_has_lines && lines.empty() : tags.empty())) return;

    Entry entry = second;
    Faults faults = second_faults;
    bool has_entry = has_second;
    if (has_second) {
      has_second = false;
    } else if (!has_tag) {
      has_tag = tags.read_nb(tag);
      tag_has_lines = tag.is_batch || tag.job.lines != 0;
    } else if (!tag_has_lines) {
      jobs.write(tag.job);
      has_tag = false;
    } else {
      VirtualLine line;
      lines.read_nb(line);
      has_tag = !line.last;
      if (tag.is_batch) {
        entry = line.data(Entry::width - 1, 0);
        second = line.data(Line::width - 1, Entry::width);
        faults = second_faults = line.faults;
        has_entry = !tag.ends.skips_first;
        has_second = !(line.last && tag.ends.skips_last);
        tag.ends.skips_first = false;
      } else {
        payloads.write(line.data);
        if (tag.job.failure == Failure::kNone) tag.job.failure = failure_of(line.faults);
        if (line.last) jobs.write(tag.job);
      }
    }
    if (!has_entry) return;
    descriptors.write(check(entry, faults, tag.ends.opens_run));
    tag.ends.opens_run = false;
  }

 private:
  static Failure failure_of(const Faults& faults) {
    if ((faults & unsigned{NANET_UNMAPPED}) != 0) return Failure::kUnmapped;
    return faults != 0 ? Failure::kUnreadable : Failure::kNone;
  }

  template <class Member>
  static ap_uint<8 * sizeof(Member)> member(const Entry& entry, unsigned offset) {
    return entry(8 * (offset + sizeof(Member)) - 1, 8 * offset);
  }

  static Descriptor check(const Entry& entry, const Faults& faults, bool opens_run) {
    const auto address = member<uint64_t>(entry, offsetof(nanet_descriptor, address));
    const auto bytes = member<uint16_t>(entry, offsetof(nanet_descriptor, bytes));
    const auto port = member<uint16_t>(entry, offsetof(nanet_descriptor, port));
    const auto link = member<uint8_t>(entry, offsetof(nanet_descriptor, link));

    Job job = {port, bytes, 0, link, Failure::kNone, opens_run};
    if (faults != 0) {
      job.failure = failure_of(faults);
    } else if (bytes > NANET_MAX_PAYLOAD_BYTES) {
      job.failure = Failure::kTooLong;
    } else if (link >= Links) {
      job.failure = Failure::kAbsentLink;
    } else if (address % kLineBytes != 0 || address >> VirtualAddress::width != 0) {
      job.failure = Failure::kBadAddress;
    } else {
      job.lines = (job.bytes + (kLineBytes - 1)) / kLineBytes;
    }
    return {address / kLineBytes * kLineBytes, job};
  }
};

}  // namespace transmit
}  // namespace nanet
