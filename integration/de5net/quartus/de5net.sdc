# The core and PCIe clocks are deliberately in no clock group: a crossing that is not named here fails timing.

set gbe [expr {$link eq "gbe"}]

create_clock -name board_oscillator -period 20.000 [get_ports OSC_50_B3B]
create_clock -name pcie_reference -period 10.000 [get_ports PCIE_REFCLK_p]
create_clock -name sfp_reference -period [expr {$gbe ? "125 MHz" : "644.53125 MHz"}] [get_ports SFP_REFCLK_p]
derive_pll_clocks
derive_clock_uncertainty

# Synthesis reads this file too, before there are nets to constrain.
set is_placed [expr {$::TimeQuestInfo(nameofexecutable) ne "quartus_map"}]

# compile.tcl fails on this message.
proc required {command args} {
    set found [$command {*}$args]
    if {$::TimeQuestInfo(nameofexecutable) eq "quartus_sta" && [get_collection_size $found] == 0} {
        post_message -type critical_warning "de5net.sdc finds no [lindex $args end]"
    }
    return $found
}

# Takes paths out of the setup and hold checks. Unlike a false path, it leaves skew and net delay in force.
proc relax {args} {
    set_max_delay {*}$args 100
    set_min_delay {*}$args -100
}

# ---- Pins. None has a timing relation to a clock of the FPGA.

foreach pins {CPU_RESET_n PCIE_PERST_n CLOCK_S* SMA_CLKIN SFP*_LOS SFP*_MOD0_PRSNT_n} {
    set_false_path -from [required get_ports $pins]
}
foreach pins {CLOCK_S* LED*} {
    set_false_path -to [required get_ports $pins]
}
# As an output it has its register in its own cell, so its delay does not depend on the fit.
set_false_path [expr {$drives_sma ? "-to" : "-from"}] [required get_ports SMA_CLKOUT]

# ---- The two clocks that manage transceivers. Only single levels enter or leave them, through synchronisers,
# and most of those are inside the vendor's IP.

set_clock_groups -asynchronous -group [required get_clocks pll|*]
set_clock_groups -asynchronous -group [required get_clocks pcie_reference]

# ---- Levels and resets

relax -to [required get_registers {*|caught[*]}]
set_false_path -to [required get_pins -compatibility_mode {*|held[*]|clrn}]

# ---- The FIFOs between the core and PCIe, and between the core and each GbE link

set core_clocks [required get_clocks [expr {$gbe ? "sfp|pll|*" : "sfp|phy|*"}]]
set pcie_clocks [required get_clocks pcie|hip|*]

# Each with the clocks of its writer.
set fifos [list requests_crossing $pcie_clocks lines_crossing $pcie_clocks \
    responses_crossing $core_clocks writes_crossing $core_clocks reads_crossing $core_clocks]
for {set cage 0} {$gbe && $cage < 4} {incr cage} {
    lappend fifos links?$cage?.port|*received_crossing [required get_clocks sfp|channels?$cage?.pcs|*]
    lappend fifos links?$cage?.port|*sent_crossing $core_clocks
}

# The bits of a Gray-coded position must arrive in the order in which they changed, and soon.
proc constrain_position {fifo side} {
    # The writer's top bit equals that of its binary position, and Quartus keeps either register.
    set from [required get_registers *$fifo|${side}_gray*]
    if {$side eq "write"} {set from [add_to_collection $from [required get_registers *$fifo|write_position*]]}
    set to [required get_registers *$fifo|*${side}_sync|caught*]
    set_max_skew -from $from -to $to -get_skew_value_from_clock_period min_clock_period -skew_value_multiplier 0.8
    set_net_delay -from $from -to $to -max -get_value_from_clock_period dst_clock_period -value_multiplier 0.8
}

foreach {fifo writer} $fifos {
    if {$is_placed} {
        constrain_position $fifo write
        constrain_position $fifo read
    }
    # A word is read three clocks or more after it was written. Quartus may move out_data into the RAM.
    foreach reader [list *$fifo|out_data* *$fifo|*dataout_reg*] {
        set registers [get_registers -nowarn $reader]
        if {[get_collection_size $registers] > 0} {relax -from $writer -to $registers}
    }
}

# The handshake that empties the FIFOs counts clocks, so its levels must not be late either.
if {$is_placed} {
    foreach {from to} {
        *bridge|flush *flush_sync|caught*
        *bridge|stopped *stop_sync|caught*
        *core_reset|stopped *stop_sync|caught*
        *core_reset|stopped *rst_sync|caught*
    } {
        set_net_delay -from [required get_registers $from] -to [required get_registers $to] \
            -max -get_value_from_clock_period dst_clock_period -value_multiplier 0.8
    }
}
