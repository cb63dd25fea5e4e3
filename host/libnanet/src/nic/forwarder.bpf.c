// The XDP program. UDP over IPv4 for one of our ports goes to its queue's socket, and all else to Linux.
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/udp.h>
// These need the types above.
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define VLAN_TAG_BYTES 4
#define FRAGMENT_OFFSET 0x1FFF

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 65536);
  __type(key, __u32);
  __type(value, __u8);
} ports SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_XSKMAP);
  __uint(max_entries, 1);  // the loader sets it
  __type(key, __u32);
  __type(value, __u32);
} sockets SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u64);
} unbound SEC(".maps");

// The context gives addresses as 32-bit numbers.
static __always_inline void* at(__u32 address) { return (void*)(unsigned long)address; }

static __always_inline int is_ours(const struct xdp_md* frame) {
  void *start = at(frame->data), *end = at(frame->data_end);
  void* next = start + sizeof(struct ethhdr);
  if (next > end) return 0;
  __be16 type = ((struct ethhdr*)start)->h_proto;
  for (int tag = 0; tag < 2 && (type == bpf_htons(ETH_P_8021Q) || type == bpf_htons(ETH_P_8021AD)); ++tag) {
    if (next + VLAN_TAG_BYTES > end) return 0;
    type = ((__be16*)next)[1];
    next += VLAN_TAG_BYTES;
  }

  const struct iphdr* ip = next;
  if (type != bpf_htons(ETH_P_IP) || (void*)(ip + 1) > end || ip->protocol != IPPROTO_UDP) return 0;
  if (ip->frag_off & bpf_htons(FRAGMENT_OFFSET)) return 0;  // only the first fragment has a port
  const struct udphdr* udp = next + 4 * ip->ihl;
  if ((void*)(udp + 1) > end) return 0;
  const __u32 port = bpf_ntohs(udp->dest);
  const __u8* taken = bpf_map_lookup_elem(&ports, &port);
  return taken && *taken;
}

// The merge's time-outs then run on the true times of arrival, however late a worker gets its turn. The
// time's low 48 bits take the place of the sender's MAC address, since not every driver has room for
// metadata.
static __always_inline void stamp(const struct xdp_md* frame) {
  struct ethhdr* header = at(frame->data);
  const __u64 time = bpf_cpu_to_be64(bpf_ktime_get_ns() << 16);
  if ((void*)(header + 1) <= at(frame->data_end)) __builtin_memcpy(header->h_source, &time, ETH_ALEN);
}

SEC("xdp")
int nanet_forwarder(struct xdp_md* frame) {
  if (!is_ours(frame)) return XDP_PASS;
  stamp(frame);
  if (bpf_redirect_map(&sockets, frame->rx_queue_index, XDP_DROP) == XDP_REDIRECT) return XDP_REDIRECT;
  const __u32 only = 0;
  __u64* count = bpf_map_lookup_elem(&unbound, &only);
  if (count) __sync_fetch_and_add(count, 1);
  return XDP_DROP;
}
