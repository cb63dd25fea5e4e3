// RAMs at their awkward moments. Addresses are few, so that accesses collide in consecutive clocks.
#include <ap_int.h>
#include <hls_stream.h>

struct Access {
  ap_uint<3> read_address, write_address;
  bool write;
  ap_uint<2> bank;
  ap_uint<16> value;
};
struct Entry {
  ap_uint<5> tag;
  ap_int<11> value;
};
using Answer = ap_uint<32>;

struct Rams {
  ap_uint<16> before[256], after[1000];
  ap_uint<20> counts[512];
  Entry banks[4][128];
  ap_uint<16> shallow[8];

  Rams() {
    for (int i = 0; i < 256; ++i) before[i] = 3 * i + 1;
  }

  void step(hls::stream<Access>& in, hls::stream<Answer> (&out)[5], ap_uint<16> gain) {
#pragma HLS PIPELINE II = 1 style = flp
#pragma HLS BIND_STORAGE variable = shallow type = ram_2p
    Access access;
    if (!in.read_nb(access)) return;

    out[0].write(before[access.read_address] * gain + before[access.write_address]);
    if (access.write) before[access.write_address] = access.value;

    if (access.write) after[999 - access.write_address] = access.value;
    out[1].write(after[999 - access.read_address]);

    out[2].write(++counts[access.read_address]);

    const Entry entry = banks[access.bank][access.read_address];
    if (access.write) {
      banks[access.value & 3][access.write_address] = {access.value >> 11, access.value};
    } else {
      banks[0][access.read_address].tag = access.value;
    }
    out[3].write((entry.tag, entry.value));

    if (access.bank != 0) out[4].write(shallow[access.read_address]);
    shallow[access.write_address](7, 0) = access.value;
  }
};

void rams(hls::stream<Access>& in, hls::stream<Answer> (&out)[5], ap_uint<16> gain) {
  static Rams kernel;
  kernel.step(in, out, gain);
}
