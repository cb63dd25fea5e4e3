// The C interface.
#include "nanet_tristan.h"

#include "application.hpp"
#include "entry.hpp"
#include "sender.hpp"

using libnanet::guarded;
using libnanet::not_null;
using libnanet::refuse;

struct nanet_tristan : tristan::Application {  // NOLINT: C's name
  using Application::Application;
};

struct nanet_tristan_sender : tristan::Sender {  // NOLINT: likewise
  using Sender::Sender;
};

const char* nanet_tristan_error(void) { return libnanet::latest_error; }

int nanet_tristan_open(const nanet_tristan_detector* detector, uint64_t memory_bytes,
                       nanet_tristan** tristan) {
  return guarded([&] {
    *not_null(tristan, "tristan") = nullptr;
    *tristan = new nanet_tristan(tristan::Detector(*not_null(detector, "detector")), memory_bytes);
  });
}

int nanet_tristan_close(nanet_tristan* tristan) {
  return guarded([&] { delete not_null(tristan, "tristan"); });
}

void nanet_tristan_take(void* tristan, const nanet_packet* packet) {
  static_cast<nanet_tristan*>(tristan)->take(*packet);
}

int nanet_tristan_take_all(nanet_tristan* tristan, const void* payloads, uint32_t bytes, size_t count) {
  return guarded([&] {
    not_null(tristan, "tristan");
    if (bytes > UINT16_MAX) refuse(NANET_BAD_ARGUMENT, "no datagram has ", bytes, " bytes");
    nanet_packet packet = {};
    packet.bytes = bytes;
    for (size_t place = 0; place < count; ++place) {
      packet.payload = static_cast<const uint8_t*>(not_null(payloads, "payloads")) + place * bytes;
      tristan->take(packet);
    }
  });
}

int nanet_tristan_read_counts(nanet_tristan* tristan, nanet_tristan_counts* counts) {
  return guarded([&] { *not_null(counts, "counts") = not_null(tristan, "tristan")->counts(); });
}

int nanet_tristan_read_histograms(nanet_tristan* tristan, const uint32_t** bins) {
  return guarded([&] {
    const auto& histograms = not_null(tristan, "tristan")->histograms;
    if (!histograms) refuse(NANET_BAD_STATE, "only the histogram mode has histograms");
    *not_null(bins, "bins") = histograms->bins();
  });
}

int nanet_tristan_next_chunk(nanet_tristan* tristan, nanet_tristan_chunk* chunk) {
  return guarded([&] {
    auto& recording = not_null(tristan, "tristan")->recording;
    not_null(chunk, "chunk");
    const tristan::Recording::Chunk* next = recording ? recording->next() : nullptr;
    if (next) *chunk = {next->start, next->bytes, next->last_head(), next->heads};
    return next ? NANET_OK : NANET_AGAIN;
  });
}

int nanet_tristan_finish(nanet_tristan* tristan) {
  return guarded([&] { not_null(tristan, "tristan")->finish(); });
}

int nanet_tristan_generate(const nanet_tristan_traffic* traffic, uint64_t first, size_t count,
                           void* payloads) {
  return guarded([&] {
    const tristan::Generator generator(*not_null(traffic, "traffic"));
    for (size_t place = 0; place < count; ++place)
      generator.write(first + place,
                      static_cast<uint8_t*>(not_null(payloads, "payloads")) + place * generator.bytes());
  });
}

int nanet_tristan_connect(const nanet_tristan_traffic* traffic, uint32_t ip, uint16_t port,
                          nanet_tristan_sender** sender) {
  return guarded([&] {
    *not_null(sender, "sender") = nullptr;
    if (port == 0) refuse(NANET_BAD_ARGUMENT, "datagrams need a port above 0");
    *sender = new nanet_tristan_sender(*not_null(traffic, "traffic"), ip, port);
  });
}

int nanet_tristan_send(nanet_tristan_sender* sender, uint64_t count, double rate) {
  return guarded([&] { not_null(sender, "sender")->send(count, rate); });
}

int nanet_tristan_disconnect(nanet_tristan_sender* sender) {
  return guarded([&] { delete not_null(sender, "sender"); });
}
