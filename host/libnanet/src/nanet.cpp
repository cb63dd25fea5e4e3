// The C interface. Calls on a device take turns.
#include "nanet.h"

#include "device.hpp"
#include "geometry_file.hpp"
#include "transports.hpp"

namespace libnanet {
namespace {

template <class Call>
int with(nanet_device* handle, const Call& call, bool may_nest = false) {
  return guarded([&] {
    if (in_packet_function) refuse(NANET_BAD_STATE, "a packet function may not call libnanet");
    const auto device = Registry<Device>::instance().find(ticket_of(handle));
    if (!device) refuse(NANET_BAD_HANDLE, handle ? "that is not an open device" : "the device is null");
    device->check_process();
    const std::lock_guard turn(device->turns);
    if (device->turns.nested() && !may_nest)
      refuse(NANET_BAD_STATE, "a transport's callback may only give back, and wait with a time-out of 0");
    device->check_open();
    return call(*device);
  });
}

nanet_device* attach(const Source& source, unsigned flags) {
  check_transport(source.transport);
  const auto device = std::make_shared<Device>(source, flags);
  device->open();
  return reinterpret_cast<nanet_device*>(Registry<Device>::instance().add(device));
}

}  // namespace

#ifndef NANET_WITH_NIC
Source open_nic(const nanet_nic_options& /*options*/, unsigned /*flags*/) {
  refuse(NANET_NO_CARD, "only Linux can receive on a network interface");
}
#endif

}  // namespace libnanet

using namespace libnanet;

const char* nanet_error(void) { return latest_error; }

int nanet_find_cards(nanet_found* cards, size_t capacity, size_t* count) {
  return guarded([&] {
    const std::vector<nanet_found> found = pci::find_cards();
    *not_null(count, "count") = found.size();
    std::copy_n(found.begin(), std::min(capacity, found.size()), list_of(cards, capacity, "cards"));
  });
}

int nanet_open(const char* name, unsigned flags, nanet_device** device) {
  return guarded([&] {
    *not_null(device, "device") = nullptr;
    check_flags(flags);
    *device = attach(open_source(name, flags), flags);
  });
}

int nanet_attach(const nanet_transport* transport, unsigned flags, nanet_device** device) {
  return guarded([&] {
    *not_null(device, "device") = nullptr;
    *device = attach({*not_null(transport, "transport")}, flags);
  });
}

int nanet_open_nic(const nanet_nic_options* options, unsigned flags, nanet_device** device) {
  return guarded([&] {
    *not_null(device, "device") = nullptr;
    check_flags(flags);
    *device = attach(open_nic(*not_null(options, "options"), flags), flags);
  });
}

int nanet_read_nic(nanet_device* device, nanet_nic_state* state) {
  return with(device, [&](Device& open) {
    not_null(state, "state");
    SoftwareCard* nic = open.card().software();
    if (!nic) refuse(NANET_BAD_STATE, "this is a card, and not a network interface");
    *state = nic->state();
  });
}

int nanet_reset(nanet_device* device) {
  return with(device, [](Device& open) { open.reset(); });
}

int nanet_close(nanet_device* device) {
  return with(device, [&](Device& open) {
    Registry<Device>::instance().remove(ticket_of(device));
    open.close();
  });
}

int nanet_read_time(nanet_device* device, uint64_t* nanoseconds) {
  return with(device, [&](Device& open) { *not_null(nanoseconds, "nanoseconds") = open.now_ns(); });
}

int nanet_set(nanet_device* device, const char* name, int64_t value) {
  return with(device, [&](Device& open) { open.set(not_null(name, "name"), value); });
}

int nanet_get(nanet_device* device, const char* name, int64_t* value) {
  return with(device, [&](Device& open) { *not_null(value, "value") = open.get(not_null(name, "name")); });
}

int nanet_read_counters(nanet_device* device, nanet_counter* counters, size_t capacity, size_t* count) {
  return with(device, [&](Device& open) {
    *not_null(count, "count") = open.counters().size();
    const std::vector<nanet_counter> read = open.counters().read_all(capacity);
    std::copy(read.begin(), read.end(), list_of(counters, capacity, "counters"));
  });
}

int nanet_list_own_registers(nanet_device* device, nanet_own_register* registers, size_t capacity,
                             size_t* count) {
  return with(device, [&](Device& open) {
    hand_over(open.card().own_fields().listed(), registers, capacity, count);
  });
}

int nanet_publish(nanet_device* device) {
  return with(device, [](Device& open) { open.publish(); });
}

int nanet_load_geometry(nanet_device* device, const nanet_tube* tubes, size_t count) {
  return with(device, [&](Device& open) {
    open.load(Geometry::of(list_of(tubes, count, "tubes"), count, open.card().channels(), open.unit_mm()));
  });
}

int nanet_load_geometry_file(nanet_device* device, const char* path) {
  return with(device, [&](Device& open) {
    open.load(read_chosen_geometry(path, open.card().channels(), open.unit_mm()));
  });
}

int nanet_mask(nanet_device* device, const uint32_t* channels, size_t count, int masked) {
  return with(device,
              [&](Device& open) { mask(open.card(), list_of(channels, count, "channels"), count, masked); });
}

int nanet_clop_bytes(int stream, const nanet_clop* clop, size_t* bytes) {
  return guarded(
      [&] { *not_null(bytes, "bytes") = ClopLayout(stream, clop ? *clop : nanet_clop{}, false).bytes; });
}

int nanet_register(nanet_device* device, int stream, const nanet_clop* clop) {
  return with(device, [&](Device& open) { open.add(stream, clop ? *clop : nanet_clop{}); });
}

int nanet_register_pages(nanet_device* device, int stream, const nanet_clop* clop, const nanet_pages* pages) {
  return with(device, [&](Device& open) {
    open.add(stream, clop ? *clop : nanet_clop{}, *not_null(pages, "pages"));
  });
}

int nanet_register_dma_buf(nanet_device* device, int stream, const nanet_clop* clop,
                           const nanet_dma_buf* dma_buf) {
  return with(device, [&](Device& open) {
    open.add(stream, clop ? *clop : nanet_clop{}, *not_null(dma_buf, "dma_buf"));
  });
}

int nanet_register_function(nanet_device* device, nanet_packet_function function, void* context,
                            const nanet_clop* clop) {
  return with(device, [&](Device& open) {
    open.add(NANET_RAW, clop ? *clop : nanet_clop{}, PacketFunction{not_null(function, "function"), context});
  });
}

int nanet_stop(nanet_device* device, int stream) {
  return with(device, [&](Device& open) { open.stop(stream); });
}

int nanet_release(nanet_device* device, int stream) {
  return with(device, [&](Device& open) { open.release(stream); });
}

int nanet_check_guards(nanet_device* device, int stream) {
  return with(device, [&](Device& open) {
    if (!open.clop(stream).guarded()) refuse(NANET_BAD_STATE, "the caller's memory has no guard bytes");
    open.clop(stream).check_guards();
  });
}

int nanet_wait(nanet_device* device, int stream, uint64_t timeout_ns, nanet_buffer* buffer) {
  const auto wait = [&](Device& open) { return open.wait(stream, timeout_ns, *not_null(buffer, "buffer")); };
  return with(device, wait, timeout_ns == 0);
}

int nanet_give_back(nanet_device* device, const nanet_buffer* buffer) {
  const auto give_back = [&](Device& open) { open.give_back(*not_null(buffer, "buffer")); };
  return with(device, give_back, true);
}

int nanet_read_totals(nanet_device* device, int stream, nanet_totals* totals) {
  return with(device, [&](Device& open) { *not_null(totals, "totals") = open.totals(stream); });
}

int nanet_lease_memory(nanet_device* device, int stream, nanet_lease* lease) {
  return with(device, [&](Device& open) {
    not_null(lease, "lease");
    const std::shared_ptr<Memory> memory = open.clop(stream).memory();
    if (!memory) refuse(NANET_BAD_STATE, "device pages and dma-bufs are not memory of this process");
    *lease = {memory->start(), memory->bytes(), Registry<Memory>::instance().add(memory)};
  });
}

int nanet_end_lease(uint64_t ticket) {
  return guarded([&] {
    if (!Registry<Memory>::instance().remove(ticket)) refuse(NANET_BAD_HANDLE, "there is no such lease");
  });
}

int nanet_send(nanet_device* device, const nanet_message* messages, size_t count, uint64_t timeout_ns,
               size_t* accepted) {
  size_t taken = 0;
  const int status = with(device, [&](Device& open) {
    return open.send(list_of(messages, count, "messages"), count, timeout_ns, taken);
  });
  if (accepted) *accepted = taken;
  return status;
}

int nanet_flush(nanet_device* device, uint64_t timeout_ns) {
  return with(device, [&](Device& open) { return open.flush(timeout_ns); });
}

int nanet_round_trip(nanet_device* device, unsigned link, uint64_t timeout_ns, double* nanoseconds) {
  return with(device, [&](Device& open) {
    return open.round_trip(link, timeout_ns, *not_null(nanoseconds, "nanoseconds"));
  });
}

int nanet_decide(nanet_device* device, const nanet_buffer* events, const nanet_buffer* rings,
                 nanet_buffer* decided) {
  return with(device, [&](Device& open) {
    not_null(decided, "decided");
    *decided = open.decider.decide(open.card(), open.unit_mm(), events, rings);
  });
}

int nanet_read_decision_counters(nanet_device* device, nanet_counter* counters, size_t capacity,
                                 size_t* count) {
  return with(device, [&](Device& open) { hand_over(open.decider.counters(), counters, capacity, count); });
}

int nanet_send_primitives(nanet_device* device, const nanet_buffer* rings, uint16_t port,
                          uint64_t timeout_ns) {
  return with(device, [&](Device& open) { return send_primitives(open, rings, port, timeout_ns); });
}

int nanet_read_primitive_totals(nanet_device* device, nanet_primitive_totals* totals) {
  return with(device, [&](Device& open) { *not_null(totals, "totals") = open.framer.totals; });
}

int nanet_register_region(nanet_device* device, void* memory, size_t bytes, int exposed,
                          nanet_region* region) {
  return with(device, [&](Device& open) {
    not_null(region, "region");
    *region = open.add_region(memory, bytes, exposed != 0);
  });
}

int nanet_release_region(nanet_device* device, const nanet_region* region) {
  return with(device, [&](Device& open) { open.puts().regions.remove(not_null(region, "region")->ticket); });
}

int nanet_put(nanet_device* device, const nanet_put_request* requests, size_t count, uint64_t timeout_ns,
              size_t* accepted) {
  size_t taken = 0;
  const int status = with(device, [&](Device& open) {
    open.puts().check(list_of(requests, count, "requests"), count);
    return open.wait_on_puts(timeout_ns, [&](Puts& puts) { return puts.offer(requests, count, taken); });
  });
  if (accepted) *accepted = taken;
  return status;
}

int nanet_wait_sent(nanet_device* device, uint64_t timeout_ns, nanet_put_event* event) {
  const auto take = [&](Puts& puts) { return puts.take_sent(*not_null(event, "event")); };
  return with(device, [&](Device& open) { return open.wait_on_puts(timeout_ns, take); });
}

int nanet_flush_puts(nanet_device* device, uint64_t timeout_ns) {
  return with(device, [&](Device& open) { return open.wait_on_puts(timeout_ns, std::mem_fn(&Puts::flush)); });
}

int nanet_wait_received(nanet_device* device, uint64_t timeout_ns, nanet_put_event* event) {
  const auto take = [&](Puts& puts) { return puts.take_received(*not_null(event, "event")); };
  return with(device, [&](Device& open) { return open.wait_on_puts(timeout_ns, take); });
}
