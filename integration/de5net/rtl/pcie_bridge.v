// Between the Stratix V PCIe hard IP and the card: the generated host_link, and the clock crossings round it.
// See docs/reference/blocks/pcie.md.
module pcie_bridge #(
    parameter BITS = 128,  // of a beat: 256 with NANET_PCIE_GEN3
    // A read of memory fails after this many clocks of pcie_clk, or up to a quarter more: 16.8 ms.
    parameter READ_TIMEOUT_CLOCKS = 1 << 22
) (
    input wire pcie_clk,
    input wire pcie_rst,  // at least four clocks

    input wire [BITS-1:0] rx_st_data,
    input wire rx_st_sop,
    input wire rx_st_eop,
    input wire rx_st_err,
    input wire rx_st_valid,
    output wire rx_st_ready,
    output wire rx_st_mask,

    output reg [BITS-1:0] tx_st_data,
    output reg tx_st_sop,
    output reg tx_st_eop,
    output reg [1:0] tx_st_empty,
    output reg tx_st_valid,
    input wire tx_st_ready,

    input wire [3:0] tl_cfg_add,
    input wire [31:0] tl_cfg_ctl,
    input wire [52:0] tl_cfg_sts,
    input wire [7:0] ko_cpl_spc_header,
    input wire [11:0] ko_cpl_spc_data,
    output wire [6:0] cpl_err,
    output wire cpl_pending,

    input wire core_clk,
    input wire core_rst,  // rises at any time, but no later than the card's; lasts four clocks or more
                          // and covers pcie_rst, and every absence of core_clk

    output wire [48:0] requests_data,
    output wire requests_valid,
    input wire requests_ready,
    input wire [32:0] responses_data,
    input wire responses_valid,
    output wire responses_ready,
    input wire [330:0] writes_data,
    input wire writes_valid,
    output wire writes_ready,
    input wire [73:0] reads_data,
    input wire reads_valid,
    output wire reads_ready,
    output wire [257:0] lines_data,
    output wire lines_valid,
    input wire lines_ready,

    input wire [23:0] board_status  // asynchronous
);
  // ---- The hard IP's handshakes

  // host_link takes every beat: it lowers rx_st_ready while it still has room for those on their way.
  reg [BITS+2:0] rx_data;
  reg rx_valid;
  always @(posedge pcie_clk) begin
    rx_data  <= {rx_st_err, rx_st_eop, rx_st_sop, rx_st_data};
    rx_valid <= rx_st_valid && !pcie_rst;
  end

  // These two registers make the ready latency of two.
  localparam TOP = BITS + 1 + BITS / 128;  // a narrow beat has one bit of `empty`, and a wide one two
  wire [TOP:0] tx_data;
  wire [1:0] tx_empty = {BITS > 128 && tx_data[TOP], tx_data[BITS+2]};
  wire tx_valid;
  reg tx_ready;
  always @(posedge pcie_clk) begin
    tx_ready <= tx_st_ready && !pcie_rst;
    tx_st_valid <= tx_valid && tx_ready && !pcie_rst;
    tx_st_data <= tx_data[BITS-1:0];
    {tx_st_empty, tx_st_eop, tx_st_sop} <= tx_valid && tx_ready ? {tx_empty, tx_data[BITS+:2]} : 4'd0;
  end

  // ---- The core's stops
  //
  // A reset of the core sets `stopped`, and host_link then lowers core_up, which empties the crossings.
  // `stopped` falls once the core's side has seen that, and host_link raises core_up when it has settled.

  wire core_up, core_flush, core_rst_seen;
  wire [1:0] core_stopped;
  reg stopped, flush;

  always @(posedge pcie_clk) flush <= pcie_rst || !core_up;
  always @(posedge core_clk) stopped <= core_rst_seen || (stopped && !core_flush);

  wire [23:0] board_status_seen;
  synchroniser rst_sync (.clk(core_clk), .in(core_rst), .out(core_rst_seen));
  synchroniser flush_sync (.clk(core_clk), .in(flush), .out(core_flush));
  synchroniser #(.WIDTH(2)) stop_sync (.clk(pcie_clk), .in({core_rst, stopped}), .out(core_stopped));
  synchroniser #(.WIDTH(24)) status_sync (.clk(pcie_clk), .in(board_status), .out(board_status_seen));

  // ---- The card's streams

  wire [48:0] request;
  wire [32:0] response;
  wire [330:0] write;
  wire [73:0] read;
  wire [257:0] line;
  wire request_valid, response_valid, write_valid, read_valid, line_valid;
  wire request_ready, response_ready, write_ready, read_ready, line_ready;
  wire request_waits, line_waits;

  assign requests_valid = request_waits && !stopped;
  assign lines_valid = line_waits && !stopped;

  crossing_fifo #(.WIDTH(49)) requests_crossing (
      .in_clk(pcie_clk), .in_rst(flush),
      .in_data(request), .in_valid(request_valid), .in_ready(request_ready),
      .out_clk(core_clk), .out_rst(core_flush),
      .out_data(requests_data), .out_valid(request_waits), .out_ready(requests_ready)
  );
  crossing_fifo #(.WIDTH(33)) responses_crossing (
      .in_clk(core_clk), .in_rst(core_flush),
      .in_data(responses_data), .in_valid(responses_valid && !stopped), .in_ready(responses_ready),
      .out_clk(pcie_clk), .out_rst(flush),
      .out_data(response), .out_valid(response_valid), .out_ready(response_ready)
  );
  // It must hold no more than pcie::kPortLines, or a register's value could pass a write.
  crossing_fifo #(.WIDTH(331), .ADDRESS_BITS(4)) writes_crossing (
      .in_clk(core_clk), .in_rst(core_flush),
      .in_data(writes_data), .in_valid(writes_valid && !stopped), .in_ready(writes_ready),
      .out_clk(pcie_clk), .out_rst(flush),
      .out_data(write), .out_valid(write_valid), .out_ready(write_ready)
  );
  crossing_fifo #(.WIDTH(74)) reads_crossing (
      .in_clk(core_clk), .in_rst(core_flush),
      .in_data(reads_data), .in_valid(reads_valid && !stopped), .in_ready(reads_ready),
      .out_clk(pcie_clk), .out_rst(flush),
      .out_data(read), .out_valid(read_valid), .out_ready(read_ready)
  );
  crossing_fifo #(.WIDTH(258)) lines_crossing (
      .in_clk(pcie_clk), .in_rst(flush),
      .in_data(line), .in_valid(line_valid), .in_ready(line_ready),
      .out_clk(core_clk), .out_rst(core_flush),
      .out_data(lines_data), .out_valid(line_waits), .out_ready(lines_ready)
  );

  localparam [31:0] TIMEOUT = READ_TIMEOUT_CLOCKS;
  wire unused_rx_ready;
  wire unused_status = &{tl_cfg_sts[52:47], tl_cfg_sts[30:0]};

`ifdef NANET_PCIE_GEN3
  host_link_gen3 link (
`else
  host_link link (
`endif
      .clk(pcie_clk),
      .rst(pcie_rst),
      .rx_data(rx_data), .rx_valid(rx_valid), .rx_ready(unused_rx_ready),
      .tx_data(tx_data), .tx_valid(tx_valid), .tx_ready(tx_ready),
      .ip({ko_cpl_spc_data, ko_cpl_spc_header, tl_cfg_sts[46:31], tl_cfg_ctl, tl_cfg_add}),
      .control({cpl_pending, cpl_err, rx_st_mask, rx_st_ready}),
      .requests_data(request), .requests_valid(request_valid), .requests_ready(request_ready || flush),
      .responses_data(response), .responses_valid(response_valid), .responses_ready(response_ready),
      .writes_data(write), .writes_valid(write_valid), .writes_ready(write_ready),
      .reads_data(read), .reads_valid(read_valid), .reads_ready(read_ready),
      .lines_data(line), .lines_valid(line_valid), .lines_ready(line_ready || flush),
      .timeout(TIMEOUT[23:0]),
      .board(board_status_seen),
      .core_stopped(|core_stopped),
      .core_up(core_up)
  );
endmodule
