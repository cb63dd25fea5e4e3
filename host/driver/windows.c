// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the owner can mmap: the registers, and contiguous pages. */
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/version.h>
#include <linux/vmalloc.h>

#include "card.h"

/* Linux 6.3 made the flags private. */
static void set_flags(struct vm_area_struct *area, vm_flags_t flags)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
	vm_flags_set(area, flags);
#else
	area->vm_flags |= flags;
#endif
}

/* Pages are entered as they are touched, so that a removal can take them back. */
static vm_fault_t on_register_fault(struct vm_fault *fault)
{
	struct vm_area_struct *area = fault->vma;
	struct nanet_card *card = area->vm_file->private_data;
	const size_t offset = fault->pgoff << PAGE_SHIFT;
	vm_fault_t result;

	if (offset >= card->register_bytes)
		return VM_FAULT_SIGBUS;
	mutex_lock(&card->window_lock);
	if (card->removed)
		result = vmf_insert_pfn_prot(area, fault->address,
					     vmalloc_to_pfn(card->all_ones + offset),
					     vm_get_page_prot(area->vm_flags));
	else
		result = vmf_insert_pfn(area, fault->address,
					PHYS_PFN(pci_resource_start(card->pci, 0) + offset));
	mutex_unlock(&card->window_lock);
	return result;
}

static const struct vm_operations_struct register_operations = {.fault = on_register_fault};

static int map_registers(struct nanet_card *card, struct vm_area_struct *area)
{
	if (area->vm_end - area->vm_start > card->register_bytes)
		return -EINVAL;
	set_flags(area, VM_IO | VM_PFNMAP | VM_DONTDUMP);
	area->vm_page_prot = pgprot_noncached(area->vm_page_prot);
	area->vm_ops = &register_operations;
	return 0;
}

/* They are ordinary pages, which the owner then pins. The last of mapping and pin frees them. */
static int map_contiguous_pages(struct vm_area_struct *area)
{
	const size_t bytes = area->vm_end - area->vm_start;
	size_t offset;
	void *start;
	int error = 0;

	if (bytes > NANET_MOST_CONTIGUOUS_BYTES)
		return -EINVAL;
	start = alloc_pages_exact(bytes, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN |
						 __GFP_RETRY_MAYFAIL);
	if (!start)
		return -ENOMEM;
	for (offset = 0; offset < bytes && !error; offset += PAGE_SIZE)
		error = vm_insert_page(area, area->vm_start + offset, virt_to_page(start + offset));
	free_pages_exact(start, bytes);
	return error;
}

int nanet_mmap(struct file *file, struct vm_area_struct *area)
{
	if (!(area->vm_flags & VM_SHARED))
		return -EINVAL;
	set_flags(area, VM_DONTEXPAND | VM_DONTCOPY);
	if (area->vm_pgoff == NANET_MMAP_REGISTERS >> PAGE_SHIFT)
		return map_registers(file->private_data, area);
	if (area->vm_pgoff == NANET_MMAP_CONTIGUOUS >> PAGE_SHIFT)
		return map_contiguous_pages(area);
	return -EINVAL;
}

/* The BAR's addresses may go to another device. The caller holds `lock`. */
void nanet_withdraw_registers(struct nanet_card *card)
{
	mutex_lock(&card->window_lock);
	WRITE_ONCE(card->removed, true);
	if (card->owner)
		unmap_mapping_range(card->owner->f_mapping, 0, card->register_bytes, 1);
	mutex_unlock(&card->window_lock);
}
