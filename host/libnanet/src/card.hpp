// The card as its transport shows it: registers, memory that it can reach, and time.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "board.hpp"
#include "bus_pages.hpp"
#include "forks.hpp"
#include "own_fields.hpp"
#include "software_card.hpp"

namespace libnanet {

constexpr int kClops = NANET_SENT;

class Card {
 public:
  /// How long the card may take to do as it is told.
  static constexpr uint64_t kPatienceNs = 1'000'000'000;
  /// The longest single wait, and so the longest that another thread waits for its turn.
  static constexpr uint64_t kSliceNs = 100'000;
  /// The same on a network interface, where the workers need the CPU's time.
  static constexpr uint64_t kSoftwareSliceNs = 1'000'000;

  /// A card that is only `inspected` is never told to stop, and its failures do not last.
  Card(const Source& source, bool inspected)
      : transport_(source.transport),
        software_(source.software),
        lender_(source.lender),
        through_vfio_(source.through_vfio),
        inspected_(inspected) {}
  Card(const Card&) = delete;
  Card& operator=(const Card&) = delete;
  ~Card() { close(); }

  void close() {
    const auto close_transport = transport_.close;
    transport_.close = nullptr;
    if (close_transport) close_transport(transport_.context);
  }

  /// Only reads, so that a device of another kind comes to no harm.
  void identify() {
    const uint32_t id = read_unchecked(id_.address);
    if (id == UINT32_MAX) {
      const std::string cause = why_silent();
      if (inspected_ && cause != kCardGone) return;
      refuse(NANET_NO_CARD, cause);
    }
    if (id != kId) refuse(NANET_NO_CARD, "this is not a NaNet card: its id is 0x", std::hex, id);
    const uint64_t version = get(field("build.version"));
    if (version >> 16 != kMajorVersion || static_cast<int>(version & 0xFFFF) < kLeastMinorVersion) {
      refuse(NANET_NO_CARD, "the card has version ", version >> 16, ".", version & 0xFFFF,
             ", and this library needs ", kMajorVersion, ".", kLeastMinorVersion,
             " or a later minor version; build both from the same release");
    }
    links_ = static_cast<unsigned>(get(field("build.links")));
    features_ = static_cast<uint32_t>(read_register(field("build.features.merger")));
    has_km3link_ = has("km3link");
    has_time_sorter_ = get(field("build.sorter_places")) != 0;
    const uint64_t boards = get(field("build.boards")),
                   channels = boards * get(field("build.channels_per_board"));
    if (boards < kLeastBoards || boards > kMostBoards || channels == 0 || channels > kMostChannels)
      refuse(NANET_NO_CARD, "the card says that it has ", boards, " boards and ", channels, " channels");
    boards_ = static_cast<unsigned>(boards);
    channels_ = static_cast<uint32_t>(channels);
    own_ = &OwnFields::none();
    if (has("own_decoder") || has("filter") || has("classifier"))
      own_ = &OwnFields::from([&](uint32_t word) { return read_unchecked(kOwnDescription + 4 * word); });
    // Only a board can lose its core's clock, and a simulated card is spared the reads.
    if (get(field("board.status.core_running"))) core_stops_ = get(core_stops_field_);
  }

  /// Null unless it is a network interface.
  SoftwareCard* software() const { return software_; }

  /// Null unless the card is bound to the project's driver.
  Lender* lender() const { return lender_; }
  bool through_vfio() const { return through_vfio_; }
  /// A forked child has a copy of a simulated card, but would share one on PCIe.
  bool is_another_process() const {
    return (lender_ || through_vfio_) && generation_ != os::process_generation();
  }

  unsigned links() const { return links_; }
  unsigned boards() const { return boards_; }
  uint32_t channels() const { return channels_; }
  bool has(const char* feature) const { return features_ >> field(text("build.features.", feature)).low & 1; }
  /// Whether it was built with that register's block.
  bool has(const Field& candidate) const { return candidate.fitted_with(features_); }
  bool has_time_sorter() const { return has_time_sorter_; }
  bool has_km3link() const { return has_km3link_; }

  const OwnFields& own_fields() const { return *own_; }
  const Field& field_named(std::string_view name) const {
    return is_own(name) ? own_->named(name) : field(name, boards_);
  }

  /// Those of the map, and then those of the user's kernels.
  std::vector<const Field*> fields() const {
    std::vector<const Field*> all = fields_of(boards_);
    for (const Field& own : own_->all()) all.push_back(&own);
    return all;
  }

  /// The stream that one of its CLOPs has.
  int stream_of(int clop) const { return has_km3link_ ? NANET_OPTICAL + clop : clop; }

  void check_kind_of(int stream) const {
    if (is_of_km3link(stream) == has_km3link_) return;
    refuse(NANET_BAD_ARGUMENT,
           has_km3link_ ? "the card has KM3link, so its streams are optical, hydrophone and slow_control"
                        : "that stream is of KM3link, which the card lacks");
  }

  void refuse_with_km3link(const char* what) const {
    if (has_km3link_) refuse(NANET_BAD_ARGUMENT, "a card with KM3link has no ", what);
  }

  void check_has_source(int stream) const {
    check_kind_of(stream);
    if (software_) return;  // which knows what it lacks, and why
    if (stream == NANET_EVENTS && !has("merger"))
      refuse(NANET_BAD_ARGUMENT,
             "the card was built without the merger, so it has no events; take raw datagrams");
    if (stream == NANET_RINGS && !has("ring_finder")) {
      refuse(NANET_BAD_ARGUMENT, "the card was built without the ring finder, so it has no rings; take ",
             has("merger") ? "events" : "raw datagrams");
    }
  }

  uint64_t get(const Field& source) { return read_register(source) >> source.low & source.ones(); }

  /// Makes no read, so it is for a field that has its register to itself.
  void post(const Field& target, uint64_t value) { write_register(target, target.placed(value)); }

  void set(const Field& target, uint64_t value) {
    write_register(target, (read_register(target) & ~target.placed(target.ones())) | target.placed(value));
  }

  void write(uint32_t address, uint32_t word) { check(transport_.write(transport_.context, address, word)); }

  void restore_settings() {
    std::map<uint32_t, uint32_t> words;
    for (const Field* setting : fields()) {
      if (!setting->writable || !has(*setting) || places_node(*setting)) continue;
      for (unsigned word = 0; word < setting->words; ++word)
        words[setting->address + 4 * word] |=
            static_cast<uint32_t>(setting->placed(setting->reset) >> 32 * word);
    }
    for (const auto& [address, word] : words) write(address, word);
  }

  /// The DMA goes first: the addresses that it holds may be those of a program that has died.
  void halt() {
    post(field("dma.enable"), 0);
    await(field("dma.status.busy"), 0);
    for (int stream = 0; stream < kClops; ++stream) post(clop_field(stream, "run"), 0);
    post(field("transmit.run"), 0);
    for (int stream = 0; stream < kClops; ++stream) await(clop_field(stream, "status.busy"), 0);
    await(field("transmit.status.busy"), 0);
    if (has("apelink")) stop_puts();
  }

  void stop_puts() {
    post(field("put.run"), 0);
    await(field("put.status.busy"), 0);
  }

  void await(const Field& status, uint64_t value) {
    await([&] { return get(status) == value; }, text(status.name, " did not become ", value));
  }

  template <class Condition>
  void await(const Condition& holds, const std::string& otherwise) {
    const uint64_t start = now_ns_;
    for (uint64_t pause = 200; !holds(); pause = std::min(2 * pause, kSliceNs)) {
      if (now_ns_ - start >= kPatienceNs) fail(text("the card is stuck: ", otherwise));
      pass(pause);
    }
  }

  /// Until an interrupt at the latest.
  void pass(uint64_t nanoseconds) {
    uint64_t left = nanoseconds;
    check(transport_.wait(transport_.context, &left));
    // Never nothing, so that every time-out ends.
    now_ns_ += left < nanoseconds ? nanoseconds - left : 1;
  }

  /// The time that has passed in waits.
  uint64_t now_ns() const { return now_ns_; }

  void check_alive() {
    const uint32_t id = read_unchecked(id_.address);
    if (id == UINT32_MAX) fail(why_silent());
    if (id != kId) fail("the card has stopped answering: its id no longer reads");
    if (!inspected_ && core_stops_ && read_unchecked(core_stops_field_.address) != core_stops_)
      fail("the card's core has been reset, as when its clock is lost, and has forgotten its settings");
  }

  /// In smaller pages than were asked for, if the memory is scattered on the bus.
  BusPages map(void* memory, size_t bytes, nanet_page_size size, bool contiguous) {
    const nanet_page_size mapped = lender_ ? NANET_PAGE_4K : size;
    BusPages pages = {std::vector<uint64_t>(bytes / page_bytes_of(mapped)), mapped};
    if (const char* cause = transport_.map(transport_.context, memory, pages.addresses.size(),
                                           page_bytes_of(mapped), contiguous, pages.addresses.data()))
      refuse(NANET_NO_MEMORY, "the card cannot be given ", bytes, " bytes of memory: ", cause);
    return pages.joined(size);
  }

  /// Whether the card has certainly done with the memory.
  bool unmap(void* memory) {
    return take_back([&] { return transport_.unmap(transport_.context, memory); });
  }

  void release_import(uint32_t handle) {
    take_back([&] { return attempt([&] { lender_->release(handle); }); });
  }

  /// A card that cannot be trusted is told to write no more.
  void disable(const std::string& cause) {
    if (failed() || inspected_) return;
    failure_ = cause;
    if (links_) transport_.write(transport_.context, field("dma.enable").address, 0);
  }

  [[noreturn]] void fail(const std::string& cause) {
    disable(cause);
    throw Error(NANET_CARD_FAILED, cause);
  }

  bool failed() const { return !failure_.empty(); }
  void check_health() const {
    if (failed()) throw Error(NANET_CARD_FAILED, failure_);
  }
  void forgive() { failure_.clear(); }

 private:
  static constexpr uint32_t kId = 0x4E614E65;  // "NaNe"
  static constexpr uint32_t kMajorVersion = 3;
  static constexpr int kLeastMinorVersion = 0;
  static constexpr uint32_t kMostChannels = 65536;

  void check(const char* cause) {
    if (cause) fail(text("the card has stopped answering: ", cause));
  }

  template <class Release>
  bool take_back(const Release& release) {
    if (failed() && lender_) lender_->stop_dma();  // there may be no IOMMU to stop it
    const char* cause = release();
    if (cause && !failed()) failure_ = text("memory could not be taken from the card: ", cause);
    return !failed() || (lender_ && !cause);
  }

  std::string why_silent() {
    return why_core_is_silent([&](uint32_t address) { return read_unchecked(address); });
  }

  uint32_t read_unchecked(uint32_t address) {
    uint32_t word = 0;
    check(transport_.read(transport_.context, address, &word));
    return word;
  }

  uint64_t read_register(const Field& source) {
    uint64_t whole = 0;
    for (unsigned place = 0; place < source.words; ++place) {
      const uint32_t word = read_unchecked(source.address + 4 * place);
      if (word == UINT32_MAX) check_alive();  // as PCIe reads a device that has gone
      whole |= uint64_t{word} << 32 * place;
    }
    return whole;
  }

  void write_register(const Field& target, uint64_t whole) {
    for (unsigned place = 0; place < target.words; ++place)
      write(target.address + 4 * place, static_cast<uint32_t>(whole >> 32 * place));
  }

  nanet_transport transport_;
  SoftwareCard* software_;
  Lender* lender_;
  bool through_vfio_;
  unsigned generation_ = os::process_generation();
  bool inspected_;
  const Field& id_ = field("build.id");
  const Field& core_stops_field_ = field("board.core_stops");
  std::optional<uint64_t> core_stops_;  ///< at the open
  const OwnFields* own_ = &OwnFields::none();
  uint32_t features_ = 0;
  bool has_time_sorter_ = false;
  bool has_km3link_ = false;
  unsigned boards_ = kUsualBoards;
  uint32_t channels_ = 0;
  unsigned links_ = 0;  ///< none until the card is known to be one
  uint64_t now_ns_ = 0;
  std::string failure_;
};

}  // namespace libnanet
