// A dma-buf's loan to the card. The library neither reads it nor writes it.
#pragma once

#include <sys/stat.h>
#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include "file.hpp"
#include "memory.hpp"

namespace libnanet {

inline bool is_dma_buf([[maybe_unused]] int descriptor) {
#ifdef DMA_BUF_MAGIC
  struct statfs system = {};
  return fstatfs(descriptor, &system) == 0 && system.f_type == DMA_BUF_MAGIC;
#else
  return false;
#endif
}

/// A part of one, which has been checked to exist and to be writable.
struct DmaBufPart {
  DmaBufPart(const nanet_dma_buf& given, size_t bytes) : given(given), bytes(bytes) {
    struct stat status = {};
    if (fstat(given.fd, &status) != 0) refuse(NANET_BAD_ARGUMENT, "descriptor ", given.fd, " is not open");
    // A memfd stands in for one in a simulation. A file with a name does not: it would be written over.
    if (!is_dma_buf(given.fd) && !(S_ISREG(status.st_mode) && status.st_nlink == 0))
      refuse(NANET_BAD_ARGUMENT, "descriptor ", given.fd, " is not a dma-buf");
    if ((fcntl(given.fd, F_GETFL) & O_ACCMODE) != O_RDWR)
      refuse(NANET_BAD_ARGUMENT, "the dma-buf was not exported for reading and writing");
    if (given.offset % page_bytes_of(NANET_PAGE_4K))
      refuse(NANET_BAD_ARGUMENT, "the offset in the dma-buf is not a multiple of 4 KiB");
    const auto size = static_cast<uint64_t>(status.st_size);
    if (given.offset > size || bytes > size - given.offset) {
      refuse(NANET_BAD_ARGUMENT, "this CLOP needs ", bytes, " bytes from offset ", given.offset,
             ", and the dma-buf has ", size);
    }
    identity = {status.st_dev, status.st_ino};
  }

  bool overlaps(const DmaBufPart& other) const {
    return identity == other.identity && given.offset < other.given.offset + other.bytes &&
           other.given.offset < given.offset + bytes;
  }

  nanet_dma_buf given;
  size_t bytes;
  std::pair<dev_t, ino_t> identity;
};

/// The card can reach it while this lives, even if the caller closes its descriptor.
class DmaBuf {
 public:
  DmaBuf(Card& card, const DmaBufPart& part) : card_(card), part_(part) {
    if (card.lender()) {
      BusPages pages = {std::vector<uint64_t>(part.bytes / page_bytes_of(NANET_PAGE_4K)), NANET_PAGE_4K};
      handle_ = card.lender()->import(part.given.fd, part.given.offset, part.bytes, pages.addresses.data());
      imported_ = pages.joined(NANET_PAGE_2M);
    } else if (card.through_vfio()) {
      refuse(NANET_BAD_STATE, "VFIO cannot give the card a dma-buf; bind the card to the nanet driver");
    } else {  // a card that is software writes with the CPU
      mapping_.emplace(card, std::make_shared<Memory>(part.given.fd, part.given.offset, part.bytes), false);
    }
  }
  DmaBuf(const DmaBuf&) = delete;
  DmaBuf& operator=(const DmaBuf&) = delete;
  ~DmaBuf() {
    if (!mapping_) card_.release_import(handle_);
  }

  const DmaBufPart& part() const { return part_; }
  const BusPages& pages() const { return mapping_ ? mapping_->pages() : imported_; }

 private:
  Card& card_;
  DmaBufPart part_;
  uint32_t handle_ = 0;
  BusPages imported_ = {};
  std::optional<Mapping> mapping_;
};

}  // namespace libnanet
