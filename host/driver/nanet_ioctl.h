/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* What /dev/nanet-ADDRESS offers to the one program that has it open. */
#ifndef NANET_IOCTL_H
#define NANET_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Offsets for mmap, which must be MAP_SHARED. */
#define NANET_MMAP_REGISTERS 0
/* New, zeroed pages that lie side by side in RAM, for a host with no IOMMU to join them. */
#define NANET_MMAP_CONTIGUOUS 0x40000000
#define NANET_MOST_CONTIGUOUS_BYTES 0x400000

/* A loan gives one bus address for each piece of this size. */
#define NANET_LOAN_UNIT 4096

/* Memory that the card may read and write. Making a loan switches bus mastering on. */
struct nanet_loan {
	__u64 start; /* an address of the caller's, or an offset in the dma-buf */
	__u64 bytes;
	__u64 bus_addresses; /* points to room for bytes / NANET_LOAN_UNIT of them */
	__s32 dma_buf;	     /* a descriptor; only for NANET_IMPORT */
	__u32 handle;	     /* set by the driver */
};

#define NANET_IOCTL 0xB9
#define NANET_PIN _IOWR(NANET_IOCTL, 0xE0, struct nanet_loan)
#define NANET_IMPORT _IOWR(NANET_IOCTL, 0xE1, struct nanet_loan)
/* Ends the loan with this handle. The caller has told the card to leave the memory alone. */
#define NANET_RELEASE _IOW(NANET_IOCTL, 0xE2, __u32)
/* Switches bus mastering off, and returns when the card's last write has arrived. */
#define NANET_STOP _IO(NANET_IOCTL, 0xE3)
/* Sleeps for so many nanoseconds at most. Returns 1 after an interrupt, also an earlier one. */
#define NANET_WAIT _IOW(NANET_IOCTL, 0xE4, __u64)

#endif
