// A network interface stands in for a card behind the same transport. This is what it offers beside that.
#pragma once

#include <optional>

#include "fields.hpp"
#include "lender.hpp"

namespace libnanet {

struct PacketFunction {
  nanet_packet_function call = nullptr;
  void* context = nullptr;

  explicit operator bool() const { return call != nullptr; }
  void operator()(const nanet_packet& packet) const { call(context, &packet); }
};

/// Set in the threads that call a PacketFunction. A call on the device would wait for its own thread.
inline thread_local bool in_packet_function = false;

class SoftwareCard {
 public:
  virtual ~SoftwareCard() = default;

  /// After a reset: the settings whose defaults are not a card's.
  virtual void preset() = 0;
  /// Refuses a change that could not take effect.
  virtual void check_change(const Field& setting, int64_t value) const = 0;

  /// Before a stream starts. When it returns, packets are being received.
  virtual void prepare(int stream, PacketFunction function) = 0;
  /// Ends a stream that has been asked to stop, without waiting for what is still on its way.
  virtual void abandon(int stream) = 0;
  /// No stream is left, so the ports go back to Linux.
  virtual void rest() = 0;

  /// Takes over the counts that Linux keeps.
  virtual void refresh_counts() = 0;
  /// In 64 bits.
  virtual uint64_t count(const Field& counter) const = 0;
  /// The records and bytes that a PacketFunction has been given.
  virtual std::pair<uint64_t, uint64_t> handled() const = 0;
  virtual nanet_nic_state state() = 0;
};

struct Source {
  nanet_transport transport;
  SoftwareCard* software = nullptr;  ///< the transport owns it
  Lender* lender = nullptr;          ///< likewise
  bool through_vfio = false;
};

Source open_nic(const nanet_nic_options& options, unsigned flags);

}  // namespace libnanet
