// The registers of a user's decoder, if the library was built with one.
#pragma once

#include "board_counters.hpp"
#include "own_fields.hpp"

#ifdef NANET_OWN_DECODER
#include "own_description.hpp"
#endif

namespace offload {

inline const libnanet::OwnFields& decoder_fields() {
#ifdef NANET_OWN_DECODER
  static const auto& fields =
      libnanet::OwnFields::from([](uint32_t word) { return nanet::kOwnDescription[word]; });
  return fields;
#else
  return libnanet::OwnFields::none();
#endif
}

inline const libnanet::Field& field_named(std::string_view name) {
  return libnanet::is_own(name) ? decoder_fields().named(name) : libnanet::field(name, kBoards);
}

inline unsigned board_of(const libnanet::Field& own) {
  return (own.address - kDecoderRegisters) / 4 / kDecoderWords;
}
inline unsigned word_of(const libnanet::Field& own) {
  return (own.address - kDecoderRegisters) / 4 % kDecoderWords;
}

}  // namespace offload
