// Moves bits between a register's word and the members that the generated table lists.
#pragma once

#include <ap_int.h>

#include "common/register_bus.hpp"

namespace nanet {

/// `Bits` bits of a member that is `Width` wide, from `MemberBit` up, lie in a word from `WordBit` up.
template <int Width, int MemberBit, int WordBit, int Bits>
struct Piece {
  unsigned address;

  template <class Member>
  RegisterWord get(const Member& member) const {
    const ap_uint<Width> whole = member;
    const ap_uint<Bits> bits = whole >> MemberBit;
    return RegisterWord(bits) << WordBit;
  }

  template <class Member>
  void set(Member& member, const RegisterWord& word) const {
    ap_uint<Width> whole = member;
    const ap_uint<Bits> bits = word >> WordBit;
    whole(MemberBit + Bits - 1, MemberBit) = bits;
    member = Member(whole);
  }
};

/// Selects within each page, then among the pages. One flat choice takes XLS a minute to optimise.
struct RegisterDecoder {
  static constexpr unsigned kPageBytes = 256;
  static constexpr unsigned kPages = (1U << RegisterAddress::width) / kPageBytes;

  RegisterAddress address;
  bool hits[kPages] = {};

  /// Notes that there is a register at `place`. True if the address has that place in its own page.
  bool selects_in_page(unsigned place) {
    const bool selected = address.to_uint() % kPageBytes == place % kPageBytes;
    hits[place / kPageBytes] |= selected;
    return selected;
  }

  bool found() const { return on_page(hits); }

  template <class Value>
  Value on_page(const Value (&values)[kPages]) const {
    Value chosen = {};
    for (unsigned page = 0; page < kPages; ++page) {
      chosen |= address.to_uint() / kPageBytes == page ? values[page] : Value();
    }
    return chosen;
  }
};

class RegisterReader {
 public:
  RegisterReader(const RegisterAddress& address) : decoder_{address} {}

  template <class Member, class Piece>
  void operator()(const Member& member, const Piece& piece) {
    words_[piece.address / RegisterDecoder::kPageBytes] |=
        decoder_.selects_in_page(piece.address) ? piece.get(member).to_uint() : 0;
  }

  template <class Member, class Piece>
  void absent(const Member& /*member*/, const Piece& piece) {
    decoder_.selects_in_page(piece.address);
  }

  RegisterWord word() const { return decoder_.on_page(words_); }
  bool found() const { return decoder_.found(); }

 private:
  RegisterDecoder decoder_;
  unsigned words_[RegisterDecoder::kPages] = {};
};

class RegisterWriter {
 public:
  RegisterWriter(const RegisterAddress& address, const RegisterWord& word) : decoder_{address}, word_(word) {}

  template <class Member, class Piece>
  void operator()(Member& member, const Piece& piece) {
    decoder_.selects_in_page(piece.address);
    if (decoder_.address == piece.address) piece.set(member, word_);
  }

  template <class Member, class Piece>
  void absent(const Member& /*member*/, const Piece& piece) {
    decoder_.selects_in_page(piece.address);
  }

  bool found() const { return decoder_.found(); }

 private:
  RegisterDecoder decoder_;
  RegisterWord word_;
};

}  // namespace nanet
