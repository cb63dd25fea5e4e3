// The PCIe hard IP, its calibration, and the reset of all that hangs on it.
module pcie_endpoint #(
    parameter BITS = 128  // of a beat: 256 with NANET_PCIE_GEN3
) (
    input wire reference,
    input wire perst_n,
    input wire [7:0] serial_in,
    output wire [7:0] serial_out,

    output wire clk,
    output wire rst,
    output wire up,
    output reg at_full_speed,

    output wire [BITS-1:0] rx_st_data,
    output wire rx_st_sop, rx_st_eop, rx_st_err, rx_st_valid,
    input wire rx_st_ready, rx_st_mask,

    input wire [BITS-1:0] tx_st_data,
    input wire tx_st_sop, tx_st_eop, tx_st_valid,
    input wire [1:0] tx_st_empty,
    output wire tx_st_ready,

    output wire [3:0] tl_cfg_add,
    output wire [31:0] tl_cfg_ctl,
    output wire [52:0] tl_cfg_sts,
    output wire [7:0] ko_cpl_spc_header,
    output wire [11:0] ko_cpl_spc_data,
    input wire [6:0] cpl_err,
    input wire cpl_pending
);
  localparam [4:0] LINK_DISABLED = 5'b10000;
  // The reconfiguration controller has an interface for each lane and each transmit PLL.
`ifdef NANET_PCIE_GEN3
  localparam [1:0] FULL_SPEED = 2'b11;
  localparam INTERFACES = 11;
`else
  localparam [1:0] FULL_SPEED = 2'b10;
  localparam INTERFACES = 10;
`endif
  localparam [3:0] EIGHT_LANES = 4'b1000;
  // Normal operation, with no compliance test.
  localparam [31:0] TEST_IN = 32'hA8;

  wire reset_status, pld_clk_inuse, serdes_pll_locked;
  wire dlup, dlup_exit, hotrst_exit, l2_exit, ev1us;
  wire [1:0] currentspeed;
  wire [3:0] lane_act;
  wire [4:0] ltssmstate;

  // Each exit is low for one clock, and must reset the application for 32. Only PERST# may stop the clock.
  reg link_reset = 1;
  always @(posedge clk)
    link_reset <= reset_status || !pld_clk_inuse || !(dlup_exit && hotrst_exit && l2_exit)
        || ltssmstate == LINK_DISABLED;
  reset_synchroniser #(.CLOCKS(32)) application_reset (.clk(clk), .cause(link_reset || !perst_n), .rst(rst));

  reg linked;
  assign up = linked && !rst;
  always @(posedge clk) {linked, at_full_speed} <= {dlup, currentspeed == FULL_SPEED && lane_act == EIGHT_LANES};

  // The host is about to turn the power off, and waits for our consent.
  wire pme_to_sr;
  reg  pme_to_cr = 0;
  always @(posedge clk) pme_to_cr <= pme_to_sr;

  wire [70*INTERFACES-1:0] reconfig_to_xcvr;
  wire [46*INTERFACES-1:0] reconfig_from_xcvr;

  // The outputs that are left out are credits, PIPE, parity errors, a timer, and the answers of idle ports.
  /* verilator lint_off PINMISSING */
  pcie_hip hip (
      .npor(perst_n), .pin_perst(perst_n), .refclk(reference),
      .coreclkout_hip(clk), .pld_clk(clk),
      .serdes_pll_locked(serdes_pll_locked), .pld_core_ready(serdes_pll_locked),
      .reset_status(reset_status), .pld_clk_inuse(pld_clk_inuse),
      .rx_in0(serial_in[0]), .rx_in1(serial_in[1]), .rx_in2(serial_in[2]), .rx_in3(serial_in[3]),
      .rx_in4(serial_in[4]), .rx_in5(serial_in[5]), .rx_in6(serial_in[6]), .rx_in7(serial_in[7]),
      .tx_out0(serial_out[0]), .tx_out1(serial_out[1]), .tx_out2(serial_out[2]), .tx_out3(serial_out[3]),
      .tx_out4(serial_out[4]), .tx_out5(serial_out[5]), .tx_out6(serial_out[6]), .tx_out7(serial_out[7]),

      .rx_st_data(rx_st_data), .rx_st_sop(rx_st_sop), .rx_st_eop(rx_st_eop), .rx_st_err(rx_st_err),
      .rx_st_valid(rx_st_valid), .rx_st_ready(rx_st_ready), .rx_st_mask(rx_st_mask),
      .tx_st_data(tx_st_data), .tx_st_sop(tx_st_sop), .tx_st_eop(tx_st_eop), .tx_st_valid(tx_st_valid),
      .tx_st_ready(tx_st_ready),
      .tx_st_empty(tx_st_empty), .tx_st_err(1'b0),
      .tl_cfg_add(tl_cfg_add), .tl_cfg_ctl(tl_cfg_ctl), .tl_cfg_sts(tl_cfg_sts), .cpl_err(cpl_err),
      .cpl_pending(cpl_pending),

      .currentspeed(currentspeed), .lane_act(lane_act), .ltssmstate(ltssmstate),
      .dlup(dlup), .dlup_exit(dlup_exit), .hotrst_exit(hotrst_exit), .l2_exit(l2_exit), .ev1us(ev1us),
      .ko_cpl_spc_header(ko_cpl_spc_header), .ko_cpl_spc_data(ko_cpl_spc_data),
      .pme_to_sr(pme_to_sr), .pme_to_cr(pme_to_cr),

      // The bridge sends an MSI as the memory write that it is, so that it cannot pass the data.
      .app_int_sts(1'b0), .app_msi_req(1'b0), .app_msi_num(5'd0), .app_msi_tc(3'd0),
      .lmi_addr(12'd0), .lmi_din(32'd0), .lmi_rden(1'b0), .lmi_wren(1'b0),
      .pm_auxpwr(1'b0), .pm_event(1'b0), .pm_data(10'd0), .hpg_ctrler(5'd0),
      .test_in(TEST_IN), .simu_mode_pipe(1'b0), .sim_pipe_pclk_in(1'b0),
      .phystatus0(1'b0), .phystatus1(1'b0), .phystatus2(1'b0), .phystatus3(1'b0),
      .phystatus4(1'b0), .phystatus5(1'b0), .phystatus6(1'b0), .phystatus7(1'b0),
      .rxdata0(8'd0), .rxdata1(8'd0), .rxdata2(8'd0), .rxdata3(8'd0),
      .rxdata4(8'd0), .rxdata5(8'd0), .rxdata6(8'd0), .rxdata7(8'd0),
      .rxdatak0(1'b0), .rxdatak1(1'b0), .rxdatak2(1'b0), .rxdatak3(1'b0),
      .rxdatak4(1'b0), .rxdatak5(1'b0), .rxdatak6(1'b0), .rxdatak7(1'b0),
      .rxelecidle0(1'b0), .rxelecidle1(1'b0), .rxelecidle2(1'b0), .rxelecidle3(1'b0),
      .rxelecidle4(1'b0), .rxelecidle5(1'b0), .rxelecidle6(1'b0), .rxelecidle7(1'b0),
      .rxstatus0(3'd0), .rxstatus1(3'd0), .rxstatus2(3'd0), .rxstatus3(3'd0),
      .rxstatus4(3'd0), .rxstatus5(3'd0), .rxstatus6(3'd0), .rxstatus7(3'd0),
      .rxvalid0(1'b0), .rxvalid1(1'b0), .rxvalid2(1'b0), .rxvalid3(1'b0),
      .rxvalid4(1'b0), .rxvalid5(1'b0), .rxvalid6(1'b0), .rxvalid7(1'b0),

      .reconfig_to_xcvr(reconfig_to_xcvr), .reconfig_from_xcvr(reconfig_from_xcvr)
  );
  /* verilator lint_on PINMISSING */

  wire reconfig_rst, busy, read, write, waitrequest;
  wire [6:0] address;
  wire [31:0] readdata, writedata;
  reset_synchroniser reconfig_reset (.clk(reference), .cause(!perst_n), .rst(reconfig_rst));

`ifdef NANET_PCIE_GEN3
  // It starts the receivers' adaptive equalisation while the link trains. It ignores the inputs that are tied off.
  pcie_reconfig_driver driver (
      .reconfig_xcvr_clk(reference), .reconfig_xcvr_rst(reconfig_rst), .reconfig_busy(busy),
      .reconfig_mgmt_address(address), .reconfig_mgmt_waitrequest(waitrequest),
      .reconfig_mgmt_read(read), .reconfig_mgmt_readdata(readdata),
      .reconfig_mgmt_write(write), .reconfig_mgmt_writedata(writedata),
      .pld_clk(clk), .currentspeed(currentspeed), .ltssmstate_drv(ltssmstate), .lane_act_drv(lane_act),
      .dlup_drv(dlup), .dlup_exit_drv(dlup_exit), .hotrst_exit_drv(hotrst_exit), .l2_exit_drv(l2_exit),
      .ev1us_drv(ev1us), .ko_cpl_spc_header_drv(ko_cpl_spc_header), .ko_cpl_spc_data_drv(ko_cpl_spc_data),
      .ev128ns_drv(1'b0), .int_status_drv(4'd0),
      .derr_cor_ext_rcv_drv(1'b0), .derr_cor_ext_rpl_drv(1'b0), .derr_rpl_drv(1'b0),
      .rx_par_err_drv(1'b0), .tx_par_err_drv(2'd0), .cfg_par_err_drv(1'b0)
  );
`else
  // Below Gen3, Intel's driver holds this port at zero too.
  assign {address, read, write, writedata} = 0;
  wire unused = &{busy, waitrequest, readdata, ev1us};
`endif

  // It calibrates by itself.
  pcie_reconfig reconfig (
      .mgmt_clk_clk(reference), .mgmt_rst_reset(reconfig_rst), .reconfig_busy(busy),
      .reconfig_mgmt_address(address), .reconfig_mgmt_waitrequest(waitrequest),
      .reconfig_mgmt_read(read), .reconfig_mgmt_readdata(readdata),
      .reconfig_mgmt_write(write), .reconfig_mgmt_writedata(writedata),
      .reconfig_to_xcvr(reconfig_to_xcvr), .reconfig_from_xcvr(reconfig_from_xcvr)
  );
endmodule
