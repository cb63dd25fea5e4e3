// The board's top level among its clocks, its oscillator, its fibres and its hard IP.
#pragma once

#include <map>
#include <memory>

#include "Vbench.h"
#include "fibre.hpp"
#include "gbe_fibre.hpp"
#include "hard_ip.hpp"
#include "si570.hpp"

namespace board {

constexpr unsigned kLinks = 4;
#if NANET_GBE
constexpr bool kGbe = true;
#else
constexpr bool kGbe = false;
#endif
#if NANET_PCIE_GEN3
constexpr unsigned kBeatDwords = kWideDwords;
#else
constexpr unsigned kBeatDwords = kNarrowDwords;
#endif

class Clock {
 public:
  Clock(uint8_t& pin, double megahertz, double error_ppm)
      : pin_(pin), half_period_(std::llround(500 * kNanosecond / (megahertz * (1 + error_ppm * 1e-6)))) {
    pin = 0;
  }

  Femtoseconds next_edge() const { return next_edge_; }
  Femtoseconds period() const { return 2 * half_period_; }

  /// Returns whether it has risen.
  bool toggle() {
    next_edge_ += half_period_;
    return (pin_ ^= 1) != 0;
  }

 private:
  uint8_t& pin_;
  Femtoseconds half_period_;
  Femtoseconds next_edge_ = half_period_;
};

class Board {
 public:
  Board(VerilatedContext* context, unsigned seed) : random_(seed), pins_(std::make_unique<Vbench>(context)) {}

  Journal journal;
  HardIp hard_ip{journal, random_, kBeatDwords};
  Fibre fibres[kLinks];
  GbeFibre gbe_fibres[kLinks];

  /// Inputs of the bench, and options of the stand-ins.
  bool set(const std::string& name, uint32_t value) {
    const auto found = settings_.find(name);
    if (found != settings_.end()) *found->second = value;
    return found != settings_.end();
  }

  /// Outputs of the bench, and what the stand-ins have seen. -1 if there is none of that name.
  int64_t get(const std::string& name) const {
    if (name == "pcie_link_up") return perst_ == 0 && hot_reset_ == 0 && hard_ip.link_up() ? 1 : 0;
    if (name == "leds") return pins_->leds;
    if (name == "bracket_leds") return pins_->bracket_leds;
    for (unsigned link = 0; link < kLinks; ++link) {
      if (name == "remote_faults_" + std::to_string(link)) return fibres[link].remote_faults;
    }
    return -1;
  }

  void run(Femtoseconds until) {
    apply_settings();
    for (;;) {
      Clock* const clock = std::min_element(clocks_, clocks_ + (kGbe ? kClocks : kGmiiRx), comes_first);
      if (clock->next_edge() > until) break;
      journal.now = clock->next_edge();
      const bool rose = clock->toggle();
      if (clock == &clocks_[kGbe ? kGmiiRx : kCore] && rose) tick_fibres();
      if (clock == &clocks_[kFifty] && rose) tick_oscillator();
      if (clock == &clocks_[kExperiment]) drive_ttc(rose);
      pins_->eval();
      watch_sma();
    }
    journal.now = until;
  }

  /// Returns when the frame will end.
  Femtoseconds send_frame(unsigned link, const Bytes& frame, Femtoseconds due) {
    if (kGbe) {
      const Femtoseconds byte_time = clocks_[kGmiiRx].period();
      gbe_fibres[link].far_end.send(frame, due / byte_time);
      return gbe_fibres[link].far_end.end() * byte_time - byte_time / 2;
    }
    wire::Encoder& far_end = fibres[link].far_end;
    const Femtoseconds period = clocks_[kCore].period();  // word n arrives in the clock that rises at n + ½
    far_end.send(frame, due * 8 / period);
    return (far_end.end() - 2) / 8 * period + period / 2;
  }

 private:
  enum ClockName : uint8_t {
    kCore,
    kPcie,
    kPcieReference,
    kManagement,
    kFifty,
    kExperiment,
    kGmiiRx,
    kGmiiTx,
    kClocks
  };
  static constexpr double kReferenceMegahertz = kGbe ? 125 : 644.53125, kMostPpm = 100;

  static bool comes_first(const Clock& one, const Clock& other) {
    return one.next_edge() < other.next_edge();
  }

  void apply_settings() {
    pins_->perst_n = perst_ == 0 ? 1 : 0;
    pins_->pcie_speed = pcie_speed_;
    pins_->lit = lit_;
    pins_->plugged = plugged_;
    if (perst_ != 0) hard_ip.lose_link();
    hard_ip.link_wanted = hot_reset_ == 0;
    oscillator_.answers = oscillator_answers_ != 0;
    for (unsigned link = 0; link < kLinks; ++link)
      fibres[link].far_end_in_fault = (in_fault_ >> link & 1) != 0;
    pins_->eval();
  }

  void tick_fibres() {
    for (unsigned link = 0; link < kLinks; ++link) kGbe ? gbe_fibres[link].tick() : fibres[link].tick();
  }

  void tick_oscillator() {
    pins_->sda_pulled = oscillator_.tick(pins_->scl != 0, pins_->sda != 0) ? 1 : 0;
    pins_->reference_good =
        oscillator_runs_ != 0 && oscillator_.error_ppm(kReferenceMegahertz) < kMostPpm ? 1 : 0;
  }

  void drive_ttc(bool rose) {
    pins_->ttc_clock = rose && ttc_clock_ != 0 ? 1 : 0;
    if (rose && std::exchange(ttc_clock_before_, ttc_clock_) == 0 && ttc_clock_ != 0)
      journal.add(Event::kClockBegan, 0);
    if (!rose) pins_->ttc_burst = ttc_burst_;
  }

  void watch_sma() {
    if (pins_->sma_out != sma_out_) journal.add(Event::kSmaChanged, pins_->sma_out);
    sma_out_ = pins_->sma_out;
  }

  std::mt19937 random_;
  std::unique_ptr<Vbench> pins_;
  // Its crystal is far off, and its times are cut as in board_bench.sv.
  Si570 oscillator_{journal, Si570Part{1700}, Si570Pace{25, 8000 * kNanosecond}};
  uint8_t experiment_clock_ = 0, sma_out_ = 0;

  // By ClockName. Each crystal is off by its own amount, so that every phase between two clocks occurs. The
  // links are as fast, and PCIe as slow, as their standards allow.
  Clock clocks_[kClocks] = {
      {pins_->core_oscillator, 156.25, 100}, {pins_->pcie_oscillator, 250, -300},
      {pins_->pcie_reference, 100, -300},    {pins_->management_oscillator, 100, 37},
      {pins_->oscillator_50, 50, 37},        {experiment_clock_, 1000 / 24.951059536, 0},
      {pins_->gmii_rx_oscillator, 125, 90},  {pins_->gmii_tx_oscillator, 125, -100}};

  uint32_t perst_ = 1, hot_reset_ = 0, pcie_speed_ = 2, lit_ = 0xF, plugged_ = 0xF, in_fault_ = 0;
  uint32_t oscillator_answers_ = 1, oscillator_runs_ = 1, ttc_clock_ = 0, ttc_burst_ = 0;
  uint32_t ttc_clock_before_ = 0;
  const std::map<std::string, uint32_t*> settings_ = {
      {"perst", &perst_},
      {"hot_reset", &hot_reset_},
      {"pcie_speed", &pcie_speed_},
      {"lit", &lit_},
      {"plugged", &plugged_},
      {"far_end_in_fault", &in_fault_},
      {"oscillator_answers", &oscillator_answers_},
      {"oscillator_runs", &oscillator_runs_},
      {"ttc_clock", &ttc_clock_},
      {"ttc_burst", &ttc_burst_},
      {"receive_pause_percent", &hard_ip.receive.pause_percent},
      {"transmit_pause_percent", &hard_ip.transmit.pause_percent},
      {"clocks_a_configuration_word", &hard_ip.configuration.clocks_a_word}};
};

}  // namespace board
