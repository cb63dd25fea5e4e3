// NaNet on the Terasic DE5-Net. See docs/reference/board.md.
//
// The macro NANET_CARD names the card's module. It has one link, or four if NANET_FOUR_LINKS is defined.
// With NANET_GBE the four are GbE, and with NANET_NO_AUTONEG they do not negotiate.
// With NANET_SMA_OUTPUT, SMA_CLKOUT carries the trigger pulse, or with NANET_SMA_BUSY too, BUSY.
// NANET_SMA_ACTIVE_LOW inverts either. With NANET_PCIE_GEN3, PCIe is Gen3 x8 and not Gen2 x8.
module de5net_top #(
    // Only a simulation changes these.
    parameter I2C_QUARTER_BIT_CLOCKS = 250,
    parameter SI570_SETTLE_CLOCKS = 1_200_000,
    parameter BLINK_BITS = 24,
    parameter READ_TIMEOUT_CLOCKS = 1 << 22
) (
    input wire OSC_50_B3B,
    input wire CPU_RESET_n,
    inout wire CLOCK_SCL,
    inout wire CLOCK_SDA,

    input wire PCIE_REFCLK_p,
    input wire PCIE_PERST_n,
    input wire [7:0] PCIE_RX_p,
    output wire [7:0] PCIE_TX_p,

    input wire SFP_REFCLK_p,
    input wire SFPA_RX_p, SFPB_RX_p, SFPC_RX_p, SFPD_RX_p,
    output wire SFPA_TX_p, SFPB_TX_p, SFPC_TX_p, SFPD_TX_p,
    input wire SFPA_LOS, SFPB_LOS, SFPC_LOS, SFPD_LOS,
    input wire SFPA_MOD0_PRSNT_n, SFPB_MOD0_PRSNT_n, SFPC_MOD0_PRSNT_n, SFPD_MOD0_PRSNT_n,
    output wire SFPA_TXDISABLE, SFPB_TXDISABLE, SFPC_TXDISABLE, SFPD_TXDISABLE,
    output wire [1:0] SFPA_RATESEL, SFPB_RATESEL, SFPC_RATESEL, SFPD_RATESEL,

    input wire SMA_CLKIN,   // the experiment's 40 MHz
`ifdef NANET_SMA_OUTPUT
    output wire SMA_CLKOUT,
`else
    input wire SMA_CLKOUT,  // an input here: high during a burst
`endif

    output wire [3:0] LED,
    output wire [3:0] LED_BRACKET,
    output wire FAN_CTRL
);
`ifdef NANET_FOUR_LINKS
  localparam LINKS = 4;
`else
  localparam LINKS = 1;
`endif
`ifdef NANET_GBE
  localparam GBE = 1, WORD = 10;
`else
  localparam GBE = 0, WORD = 72;
`endif
`ifdef NANET_PCIE_GEN3
  localparam PCIE_BITS = 256;
`else
  localparam PCIE_BITS = 128;
`endif

  assign FAN_CTRL = 1;
  assign {SFPD_TXDISABLE, SFPC_TXDISABLE, SFPB_TXDISABLE, SFPA_TXDISABLE} = 0;
  assign {SFPD_RATESEL, SFPC_RATESEL, SFPB_RATESEL, SFPA_RATESEL} = GBE != 0 ? 8'h00 : 8'hFF;  // high: over 4.25 GBd

  // ---- The management clock, and the links' reference

  wire management_clk, management_locked, management_rst;
  management_pll pll (.refclk(OSC_50_B3B), .rst(1'b0), .outclk_0(management_clk), .locked(management_locked));
  reset_synchroniser management_reset (
      .clk(management_clk), .cause(!management_locked || !CPU_RESET_n), .rst(management_rst)
  );

  wire oscillator_set, oscillator_silent;
  si570_setup #(
      .FOR_GBE(GBE), .QUARTER_BIT_CLOCKS(I2C_QUARTER_BIT_CLOCKS), .SETTLE_CLOCKS(SI570_SETTLE_CLOCKS)
  ) oscillator (
      .clk(management_clk), .rst(management_rst), .scl(CLOCK_SCL), .sda(CLOCK_SDA),
      .done(oscillator_set), .silent(oscillator_silent)
  );

  // ---- PCIe

  wire pcie_clk, pcie_rst, pcie_up, pcie_at_full_speed;
  wire [PCIE_BITS-1:0] rx_st_data, tx_st_data;
  wire rx_st_sop, rx_st_eop, rx_st_err, rx_st_valid, rx_st_ready, rx_st_mask;
  wire tx_st_sop, tx_st_eop, tx_st_valid, tx_st_ready;
  wire [1:0] tx_st_empty;
  wire [3:0] tl_cfg_add;
  wire [31:0] tl_cfg_ctl;
  wire [52:0] tl_cfg_sts;
  wire [7:0] ko_cpl_spc_header;
  wire [11:0] ko_cpl_spc_data;
  wire [6:0] cpl_err;
  wire cpl_pending;

  pcie_endpoint #(.BITS(PCIE_BITS)) pcie (
      .reference(PCIE_REFCLK_p), .perst_n(PCIE_PERST_n), .serial_in(PCIE_RX_p), .serial_out(PCIE_TX_p),
      .rx_st_data(rx_st_data), .rx_st_sop(rx_st_sop), .rx_st_eop(rx_st_eop), .rx_st_err(rx_st_err),
      .rx_st_valid(rx_st_valid), .rx_st_ready(rx_st_ready), .rx_st_mask(rx_st_mask),
      .tx_st_data(tx_st_data), .tx_st_sop(tx_st_sop), .tx_st_eop(tx_st_eop), .tx_st_empty(tx_st_empty),
      .tx_st_valid(tx_st_valid), .tx_st_ready(tx_st_ready), .tl_cfg_add(tl_cfg_add),
      .tl_cfg_ctl(tl_cfg_ctl), .tl_cfg_sts(tl_cfg_sts), .ko_cpl_spc_header(ko_cpl_spc_header),
      .ko_cpl_spc_data(ko_cpl_spc_data), .cpl_err(cpl_err), .cpl_pending(cpl_pending),
      .clk(pcie_clk), .rst(pcie_rst), .up(pcie_up), .at_full_speed(pcie_at_full_speed)
  );

  // ---- The links, and the core's clock and reset

  wire core_clk, core_rst, pll_locked;
  /* verilator lint_off SYNCASYNCNET */
  wire core_stopped;  // core_rst, but also with no clock
  /* verilator lint_on SYNCASYNCNET */
  wire [3:0] phy_ready, link_up, link_active, discarding;
  wire [4*WORD-1:0] from_phy, to_phy, to_card, from_card;
  wire [3:0] from_card_valid, from_card_ready;

  core_reset core_reset (
      .clk(core_clk), .cause(pcie_rst || !oscillator_set || !pll_locked), .stopped(core_stopped), .rst(core_rst)
  );

  genvar link;
`ifdef NANET_GBE
  wire [3:0] rx_clk, tx_clk, connected, to_card_valid;

`ifdef NANET_NO_AUTONEG
  localparam NEGOTIATES = 0;
`else
  localparam NEGOTIATES = 1;
`endif
  gbe_transceivers #(.NEGOTIATES(NEGOTIATES)) sfp (
      .management_clk(management_clk), .management_rst(!oscillator_set), .reference(SFP_REFCLK_p),
      .serial_in({SFPD_RX_p, SFPC_RX_p, SFPB_RX_p, SFPA_RX_p}),
      .serial_out({SFPD_TX_p, SFPC_TX_p, SFPB_TX_p, SFPA_TX_p}),
      .core_clk(core_clk), .pll_locked(pll_locked), .synchronised(phy_ready), .connected(connected),
      .rx_clk(rx_clk), .received(from_phy), .tx_clk(tx_clk), .to_send(to_phy)
  );

  generate
    for (link = 0; link < 4; link = link + 1) begin : links
      gbe_link port (
          .clk(core_clk), .rst(core_rst), .stopped(core_stopped), .connected(connected[link]),
          .rx_clk(rx_clk[link]), .from_pcs(from_phy[10*link+:10]), .tx_clk(tx_clk[link]), .to_pcs(to_phy[10*link+:10]),
          .to_card(to_card[10*link+:10]), .to_card_valid(to_card_valid[link]), .from_card(from_card[10*link+:10]),
          .from_card_valid(from_card_valid[link]), .from_card_ready(from_card_ready[link]),
          .up(link_up[link]), .active(link_active[link]), .discarding(discarding[link])
      );
    end
  endgenerate
`else
  sfp_transceivers sfp (
      .management_clk(management_clk), .management_rst(!oscillator_set), .reference(SFP_REFCLK_p),
      .serial_in({SFPD_RX_p, SFPC_RX_p, SFPB_RX_p, SFPA_RX_p}),
      .serial_out({SFPD_TX_p, SFPC_TX_p, SFPB_TX_p, SFPA_TX_p}),
      .core_clk(core_clk), .pll_locked(pll_locked), .ready(phy_ready), .received(from_phy), .to_send(to_phy)
  );

  generate
    for (link = 0; link < 4; link = link + 1) begin : links
      // A link that the card lacks stays in reset, so its far end sees it down.
      sfp_link port (
          .clk(core_clk), .rst(core_rst || link >= LINKS), .stopped(core_stopped),
          .phy_ready(phy_ready[link]), .from_phy(from_phy[72*link+:72]), .to_phy(to_phy[72*link+:72]),
          .to_card(to_card[72*link+:72]), .from_card(from_card[72*link+:72]),
          .from_card_valid(from_card_valid[link]), .from_card_ready(from_card_ready[link]),
          .up(link_up[link]), .active(link_active[link]), .discarding(discarding[link])
      );
    end
    if (LINKS < 4) begin : absent
      assign from_card[4*72-1:LINKS*72] = 0;
      assign from_card_valid[3:LINKS] = 0;
      wire unused = &{to_card[4*72-1:LINKS*72], from_card_ready[3:LINKS]};
    end
  endgenerate
`endif

  // ---- The SMA connectors

  wire ttc_clock, ttc_burst, trigger_pulse, card_ready;
`ifdef NANET_SMA_OUTPUT
`ifdef NANET_SMA_BUSY
  localparam SHOWS_BUSY = 1;
`else
  localparam SHOWS_BUSY = 0;
`endif
`ifdef NANET_SMA_ACTIVE_LOW
  localparam ACTIVE_LOW = 1;
`else
  localparam ACTIVE_LOW = 0;
`endif
  synchroniser ttc_sync (.clk(core_clk), .in(SMA_CLKIN), .out(ttc_clock));
  assign ttc_burst = 0;
  sma_output #(.SHOWS_BUSY(SHOWS_BUSY), .ACTIVE_LOW(ACTIVE_LOW)) sma (
      .clk(core_clk), .stopped(core_stopped), .pulse(trigger_pulse), .ready(card_ready), .pin(SMA_CLKOUT)
  );
`else
  synchroniser #(.WIDTH(2)) ttc_sync (.clk(core_clk), .in({SMA_CLKOUT, SMA_CLKIN}), .out({ttc_burst, ttc_clock}));
  wire unused_trigger = &{trigger_pulse, card_ready};
`endif

  // ---- The card

  wire [48:0] requests_data;
  wire [32:0] responses_data;
  wire [330:0] writes_data;
  wire [73:0] reads_data;
  wire [257:0] lines_data;
  wire requests_valid, responses_valid, writes_valid, reads_valid, lines_valid;
  wire requests_ready, responses_ready, writes_ready, reads_ready, lines_ready;
  wire [LINKS-1:0] unused_ready;  // a receiver takes every word

  `NANET_CARD card (
      .clk(core_clk), .rst(core_rst),
`ifdef NANET_GBE
      .gmii_in_0_data(to_card[0+:10]), .gmii_in_0_valid(to_card_valid[0]), .gmii_in_0_ready(unused_ready[0]),
      .gmii_out_0_data(from_card[0+:10]), .gmii_out_0_valid(from_card_valid[0]),
      .gmii_out_0_ready(from_card_ready[0]),
      .gmii_in_1_data(to_card[10+:10]), .gmii_in_1_valid(to_card_valid[1]), .gmii_in_1_ready(unused_ready[1]),
      .gmii_out_1_data(from_card[10+:10]), .gmii_out_1_valid(from_card_valid[1]),
      .gmii_out_1_ready(from_card_ready[1]),
      .gmii_in_2_data(to_card[20+:10]), .gmii_in_2_valid(to_card_valid[2]), .gmii_in_2_ready(unused_ready[2]),
      .gmii_out_2_data(from_card[20+:10]), .gmii_out_2_valid(from_card_valid[2]),
      .gmii_out_2_ready(from_card_ready[2]),
      .gmii_in_3_data(to_card[30+:10]), .gmii_in_3_valid(to_card_valid[3]), .gmii_in_3_ready(unused_ready[3]),
      .gmii_out_3_data(from_card[30+:10]), .gmii_out_3_valid(from_card_valid[3]),
      .gmii_out_3_ready(from_card_ready[3]),
`else
      .xgmii_in_0_data(to_card[0+:72]), .xgmii_in_0_valid(1'b1), .xgmii_in_0_ready(unused_ready[0]),
      .xgmii_out_0_data(from_card[0+:72]), .xgmii_out_0_valid(from_card_valid[0]),
      .xgmii_out_0_ready(from_card_ready[0]),
`ifdef NANET_FOUR_LINKS
      .xgmii_in_1_data(to_card[72+:72]), .xgmii_in_1_valid(1'b1), .xgmii_in_1_ready(unused_ready[1]),
      .xgmii_out_1_data(from_card[72+:72]), .xgmii_out_1_valid(from_card_valid[1]),
      .xgmii_out_1_ready(from_card_ready[1]),
      .xgmii_in_2_data(to_card[144+:72]), .xgmii_in_2_valid(1'b1), .xgmii_in_2_ready(unused_ready[2]),
      .xgmii_out_2_data(from_card[144+:72]), .xgmii_out_2_valid(from_card_valid[2]),
      .xgmii_out_2_ready(from_card_ready[2]),
      .xgmii_in_3_data(to_card[216+:72]), .xgmii_in_3_valid(1'b1), .xgmii_in_3_ready(unused_ready[3]),
      .xgmii_out_3_data(from_card[216+:72]), .xgmii_out_3_valid(from_card_valid[3]),
      .xgmii_out_3_ready(from_card_ready[3]),
`endif
`endif
      .requests_data(requests_data), .requests_valid(requests_valid), .requests_ready(requests_ready),
      .responses_data(responses_data), .responses_valid(responses_valid), .responses_ready(responses_ready),
      .writes_data(writes_data), .writes_valid(writes_valid), .writes_ready(writes_ready),
      .reads_data(reads_data), .reads_valid(reads_valid), .reads_ready(reads_ready),
      .lines_data(lines_data), .lines_valid(lines_valid), .lines_ready(lines_ready),
      .ttc_pins({ttc_burst, ttc_clock}), .trigger_pins({card_ready, trigger_pulse})
  );

  // BoardStatus (integration/registers/board.rdl), from its last member to its first.
  wire [3:0] module_present = ~{SFPD_MOD0_PRSNT_n, SFPC_MOD0_PRSNT_n, SFPB_MOD0_PRSNT_n, SFPA_MOD0_PRSNT_n};
  wire [3:0] light = module_present & ~{SFPD_LOS, SFPC_LOS, SFPB_LOS, SFPA_LOS};
  wire [23:0] board_status = {
    discarding, link_up, phy_ready, light, module_present,
    !core_stopped, pll_locked, oscillator_silent, oscillator_set
  };

  pcie_bridge #(.BITS(PCIE_BITS), .READ_TIMEOUT_CLOCKS(READ_TIMEOUT_CLOCKS)) bridge (
      .pcie_clk(pcie_clk), .pcie_rst(pcie_rst),
      .rx_st_data(rx_st_data), .rx_st_sop(rx_st_sop), .rx_st_eop(rx_st_eop), .rx_st_err(rx_st_err),
      .rx_st_valid(rx_st_valid), .rx_st_ready(rx_st_ready), .rx_st_mask(rx_st_mask),
      .tx_st_data(tx_st_data), .tx_st_sop(tx_st_sop), .tx_st_eop(tx_st_eop), .tx_st_empty(tx_st_empty),
      .tx_st_valid(tx_st_valid), .tx_st_ready(tx_st_ready), .tl_cfg_add(tl_cfg_add),
      .tl_cfg_ctl(tl_cfg_ctl), .tl_cfg_sts(tl_cfg_sts), .ko_cpl_spc_header(ko_cpl_spc_header),
      .ko_cpl_spc_data(ko_cpl_spc_data), .cpl_err(cpl_err), .cpl_pending(cpl_pending),
      .core_clk(core_clk), .core_rst(core_stopped),
      .requests_data(requests_data), .requests_valid(requests_valid), .requests_ready(requests_ready),
      .responses_data(responses_data), .responses_valid(responses_valid), .responses_ready(responses_ready),
      .writes_data(writes_data), .writes_valid(writes_valid), .writes_ready(writes_ready),
      .reads_data(reads_data), .reads_valid(reads_valid), .reads_ready(reads_ready),
      .lines_data(lines_data), .lines_valid(lines_valid), .lines_ready(lines_ready),
      .board_status(board_status)
  );

  // ---- The LEDs, which are lit by a low pin

  wire [3:0] board_leds, bracket_leds;
  assign LED = ~board_leds;
  assign LED_BRACKET = ~bracket_leds;

  status_leds #(.BLINK_BITS(BLINK_BITS)) leds (
      .clk(management_clk),
      .oscillator_set(oscillator_set), .oscillator_silent(oscillator_silent),
      .pll_locked(pll_locked), .core_running(!core_stopped),
      .pcie_up(pcie_up), .pcie_at_full_speed(pcie_at_full_speed), .ttc_clock(ttc_clock),
      .link_up(link_up), .link_active(link_active),
      .board(board_leds), .bracket(bracket_leds)
  );
endmodule
