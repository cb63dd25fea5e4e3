// The card's table of ports and senders.
#pragma once

#include <set>

#include "register_file.hpp"

namespace libnanet::nic {

class Routes {
 public:
  static constexpr unsigned kNoBoard = kMostBoards;

  explicit Routes(const RegisterFile& registers) {
    for (unsigned board = 0; board < registers.boards(); ++board)
      sources_.push_back(registers.get(text("multistream.source[", board, "]")));
    for (unsigned entry = 0; entry < routes_of(registers.boards()); ++entry) {
      const auto get = [&](const char* part) {
        return registers.get(text("multistream.table_", entry, ".", part));
      };
      if (get("enabled") && get("port") && get("stream") < registers.boards())
        routes_.push_back({static_cast<uint16_t>(get("port")), static_cast<unsigned>(get("stream")),
                           get("by_source") != 0});
    }
  }

  std::set<uint16_t> ports() const {
    std::set<uint16_t> ports;
    for (const Route& route : routes_) ports.insert(route.port);
    return ports;
  }

  /// As nanet_datagram's.
  uint32_t sender_at(uint32_t ip) const {
    const auto found = std::find(sources_.begin(), sources_.end(), ip);
    return found == sources_.end() || ip == 0 ? 0 : found - sources_.begin() + 1;
  }

  unsigned board_of(const nanet_packet& packet) const {
    for (const Route& route : routes_) {
      if (route.port == packet.port && (!route.by_source || packet.sender == route.board + 1))
        return route.board;
    }
    return kNoBoard;
  }

 private:
  struct Route {
    uint16_t port;
    unsigned board;
    bool by_source;
  };

  std::vector<uint32_t> sources_;
  std::vector<Route> routes_;
};

}  // namespace libnanet::nic
