// What the hard IP shows of the card: its IDs, one BAR and one MSI.
#pragma once

#include <linux/pci_regs.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace bench {

class ConfigSpace {
 public:
  static constexpr uint32_t kBarBytes = 1 << 16;

  ConfigSpace() {
    define(PCI_VENDOR_ID, 0x4E61'1172, 0);
    define(PCI_COMMAND, PCI_STATUS_CAP_LIST << 16,
           PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
    define(PCI_CLASS_REVISION, 0x1180'0000, 0);
    define(PCI_BASE_ADDRESS_0, 0, ~(kBarBytes - 1));
    define(PCI_CAPABILITY_LIST, kMsi, 0);
    define(kMsi, PCI_MSI_FLAGS_64BIT << 16 | PCI_CAP_ID_MSI, PCI_MSI_FLAGS_ENABLE << 16);
    define(kMsi + PCI_MSI_ADDRESS_LO, 0, ~3U);
    define(kMsi + PCI_MSI_ADDRESS_HI, 0, ~0U);
    define(kMsi + PCI_MSI_DATA_64, 0, 0xFFFF);
  }

  uint32_t read(uint32_t address, int bytes = 4) const {
    uint32_t value = 0;
    if (address + bytes <= values_.size()) std::memcpy(&value, &values_[address], bytes);
    return value;
  }

  void write(uint32_t address, uint32_t value, int bytes) {
    for (; bytes > 0 && address < values_.size(); --bytes, ++address, value >>= 8)
      values_[address] = (values_[address] & ~writable_[address]) | (value & writable_[address]);
  }

  bool is_master() const { return read(PCI_COMMAND) & PCI_COMMAND_MASTER; }
  bool has_msi() const { return read(kMsi + PCI_MSI_FLAGS, 2) & PCI_MSI_FLAGS_ENABLE; }
  uint64_t msi_address() const {
    return uint64_t{read(kMsi + PCI_MSI_ADDRESS_HI)} << 32 | read(kMsi + PCI_MSI_ADDRESS_LO);
  }
  uint32_t msi_data() const { return read(kMsi + PCI_MSI_DATA_64); }

 private:
  static constexpr uint32_t kMsi = 0x50;

  void define(uint32_t address, uint32_t value, uint32_t writable) {
    std::memcpy(&values_[address], &value, sizeof value);
    std::memcpy(&writable_[address], &writable, sizeof writable);
  }

  std::array<uint8_t, 256> values_{}, writable_{};
};

}  // namespace bench
