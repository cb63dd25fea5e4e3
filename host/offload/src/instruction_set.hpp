// The hot loops are compiled once for each width of vector. The processor chooses when it runs.
#pragma once

#include <string_view>

#include "error.hpp"

namespace offload {

/// The baseline is what the compiler assumes anyway: SSE2 on x86-64, and NEON on ARM.
enum class InstructionSet { kBaseline, kAvx2, kAvx512 };
inline constexpr const char* kInstructionSetNames[] = {"baseline", "avx2", "avx512"};

#ifdef __x86_64__
#define NANET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define NANET_AVX512 __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")))

inline InstructionSet best_instruction_set() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return InstructionSet::kBaseline;
  const bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl");
  return wide ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
}
#else
#define NANET_AVX2
#define NANET_AVX512

inline InstructionSet best_instruction_set() { return InstructionSet::kBaseline; }
#endif

inline InstructionSet instruction_set_named(const char* name) {
  if (!name || !*name) return best_instruction_set();
  for (const auto set : {InstructionSet::kBaseline, InstructionSet::kAvx2, InstructionSet::kAvx512}) {
    if (std::string_view(name) != kInstructionSetNames[static_cast<int>(set)]) continue;
    if (set > best_instruction_set()) libnanet::refuse(NANET_BAD_ARGUMENT, "this processor lacks ", name);
    return set;
  }
  libnanet::refuse(NANET_BAD_ARGUMENT, "the instructions are baseline, avx2 or avx512, not ", name);
}

/// Runs `Work::run<Bytes>`, which must be NANET_SHARED, with vectors of so many bytes.
template <class Work>
class Vectorised {
 public:
  template <class... Arguments>
  static void run(InstructionSet set, Arguments&&... arguments) {
    if (set == InstructionSet::kAvx512) return avx512(arguments...);
    if (set == InstructionSet::kAvx2) return avx2(arguments...);
    Work::template run<16>(arguments...);
  }

 private:
  template <class... Arguments>
  NANET_AVX2 static void avx2(Arguments&... arguments) {
    Work::template run<32>(arguments...);
  }

  template <class... Arguments>
  NANET_AVX512 static void avx512(Arguments&... arguments) {
    Work::template run<64>(arguments...);
  }
};

}  // namespace offload
