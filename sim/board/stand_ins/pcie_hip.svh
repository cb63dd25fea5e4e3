// The hard IP's clock and resets. hard_ip.hpp has the rest.
import "DPI-C" function void hard_ip_clock(
    input bit in_reset, rx_ready, rx_mask, input bit [255:0] tx_data, input byte tx_flags, tx_empty, errors,
    output bit [255:0] rx_data, output byte rx_flags, rx_empty, output bit tx_ready, link_up,
    output byte address, output int word);
import "DPI-C" function void rule_broken(input string rule);

// PERST# stops the clock at once, so the application cannot count on an edge while it is in reset.
wire released = npor && pin_perst;
reg [6:0] locking = 0;
always @(posedge refclk or negedge released)
  if (!released) locking <= 0;
  else if (!locking[6]) locking <= locking + 1;

reg running = 0;
always @(negedge board_bench.pcie_oscillator) running <= locking >= 32;
assign coreclkout_hip = board_bench.pcie_oscillator && running;
assign serdes_pll_locked = locking[6];

reg [5:0] starting = 0;
always @(posedge pld_clk or negedge released)
  if (!released) starting <= 0;
  else if (pld_core_ready && !starting[5]) starting <= starting + 1;
assign reset_status = !starting[5];
assign pld_clk_inuse = starting >= 16;

// Its reconfiguration controller answers ones with ones, once it has calibrated.
assign reconfig_from_xcvr = '1;
wire calibrated = &reconfig_to_xcvr;

reg [255:0] data;
reg [7:0] flags = 0, empty, address = 0;
reg [31:0] word = 0;
reg ready = 0, up = 0, was_up = 0;
always @(posedge pld_clk) begin : clock
  bit [255:0] next_data;
  byte next_flags, next_empty, next_address;
  bit next_ready, next_up;
  int next_word;
  hard_ip_clock(reset_status || !calibrated, rx_st_ready, rx_st_mask, 256'(tx_st_data),
                {5'd0, tx_st_eop, tx_st_sop, tx_st_valid}, 8'(tx_st_empty), 8'(cpl_err),
                next_data, next_flags, next_empty, next_ready, next_up, next_address, next_word);
  {data, flags, empty, address, word} <= {next_data, next_flags, next_empty, next_address, next_word};
  {ready, up, was_up} <= {next_ready, next_up, up && !reset_status};
  if (up && (tx_st_err || app_int_sts || app_msi_req || lmi_rden || lmi_wren || simu_mode_pipe))
    rule_broken("the application uses a port of the hard IP that is not modelled");
end

assign rx_st_data = data[$bits(rx_st_data)-1:0];
assign {rx_st_eop, rx_st_sop, rx_st_valid} = flags[2:0];
assign rx_st_empty = empty[1:0];
assign rx_st_bar = 8'd1;
assign rx_st_err = 0;
assign tx_st_ready = ready;
assign app_msi_ack = 0;
assign tl_cfg_add = address[3:0];
assign tl_cfg_ctl = word;

// A hot reset shows only as these pulses, and not on reset_status: the guide leaves the rest to the application.
assign dlup = up;
assign dlup_exit = up || !was_up;
assign hotrst_exit = dlup_exit;
assign l2_exit = 1;

// Eight lanes, in L0.
wire [15:0] link_status = up ? {6'd0, 6'd8, 4'(board_bench.pcie_speed)} : 16'd0;
assign tl_cfg_sts = {6'd0, link_status, 31'd0};
assign currentspeed = up ? board_bench.pcie_speed : 2'd1;
assign lane_act = up ? 4'd8 : 4'd0;
assign ltssmstate = up ? 5'h0F : 5'h00;
assign {derr_cor_ext_rcv, derr_cor_ext_rpl, derr_rpl, rx_par_err, cfg_par_err, tx_par_err, ev1us} = 0;
// As in board_sim/rules.py.
assign ko_cpl_spc_header = 195;
assign ko_cpl_spc_data = 781;
