// A bank of counters in the register file's chain. nanet.rdl says where each starts.
#pragma once

#include <hls_stream.h>
#include <stddef.h>

#include "nanet_registers.h"
#include "register_access.hpp"
#include "register_table.hpp"
#include "registers/nanet.rdl.hpp"

namespace nanet {

constexpr unsigned kMaxLinks = sizeof(CardSettings::link) / sizeof(NetworkPortSettings);
static_assert(sizeof(nanet_t) <= 1U << RegisterAddress::width,
              "nanet.rdl has an address that the bus cannot reach");

/// A request on its way along the banks. The one that has its register answers.
struct RegisterInquiry {
  RegisterAddress address;
  bool is_write;
  bool unanswered_read;
  RegisterResponse response;  ///< refused, until it is answered; a write's has the data that it brings

  bool reads_from(unsigned first, unsigned end) const {
    return unanswered_read && address >= first && address < end;
  }

  void answer(const RegisterReader& reader) {
    response = {reader.word(), !reader.found()};
    unanswered_read = !reader.found();
  }
};

/// Keeps a visitor from the registers of the blocks that a card was built without. `Features` has the bits of
/// build.features that its links bring.
template <unsigned Links, unsigned Features, class Visitor>
struct WithoutAbsentBlocks {
  static constexpr unsigned kFirstLink = offsetof(nanet_t, link_0);
  static constexpr unsigned kLinkBytes = offsetof(nanet_t, link_1) - kFirstLink;
  static constexpr unsigned kFirstSorter = offsetof(nanet_t, time_sorter.board);
  static constexpr unsigned kEndOfDecoders = offsetof(nanet_t, hit_decoder) + sizeof(nanet_t::hit_decoder);

  Visitor visitor;

  template <class Member, class Piece>
  void operator()(Member& member, const Piece& piece) {
    const unsigned at = piece.address;
    if ((at >= kFirstLink + Links * kLinkBytes && at < kFirstLink + kMaxLinks * kLinkBytes) ||
        (kSorterPlaces == 0 && at >= kFirstSorter && at < kEndOfDecoders) || !is_fitted(at, Features)) {
      visitor.absent(member, piece);
    } else {
      visitor(member, piece);
    }
  }
};

/// The counters at the addresses from `First` to `End`.
template <unsigned Links, unsigned Features, unsigned First, unsigned End>
struct CounterBank {
  void step(hls::stream<RegisterInquiry>& in, hls::stream<RegisterInquiry>& out,
            const CardCounters& counters) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS LATENCY min = 2
#pragma HLS STABLE variable = counters
    RegisterInquiry inquiry;
    if (!in.read_nb(inquiry)) return;
    if (inquiry.reads_from(First, End)) {
      Reader reader = {{{inquiry.address}}};
      visit_counters(counters, reader);
      inquiry.answer(reader.all.visitor);
    }
    out.write(inquiry);
  }

 private:
  struct Reader {
    WithoutAbsentBlocks<Links, Features, RegisterReader> all;

    template <class Member, class Piece>
    void operator()(const Member& member, const Piece& piece) {
      if (piece.address >= First && piece.address < End) all(member, piece);
    }
  };
};

}  // namespace nanet
