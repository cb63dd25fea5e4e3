# Generates the vendor IP under ip/, unless it is there already with the same settings.
#   quartus_sh -t ip.tcl
cd [file dirname [file normalize [info script]]]
source identity.tcl

proc generate {name component parameters} {
    # Relative paths only: the generator splits one that has a space in it.
    set arguments [list --component-name=$component --output-name=$name --output-directory=ip/$name \
        --file-set=QUARTUS_SYNTH --language=VERILOG --report-file=qip:ip/$name/$name.qip \
        "--system-info=DEVICE_FAMILY=Stratix V" --system-info=DEVICE=5SGXEA7N2F45C2 \
        --system-info=DEVICE_SPEEDGRADE=2_H2]
    foreach {parameter value} $parameters {
        lappend arguments --component-parameter=$parameter=$value
    }

    set record ip/$name/generated_with.txt
    set wanted [list $::quartus(version) $arguments]
    if {[file exists $record] && [file exists ip/$name/$name.qip]} {
        set channel [open $record]
        set found [read -nonewline $channel]
        close $channel
        if {$found eq $wanted} return
    }

    puts "Generating $name"
    file delete -force ip/$name
    file mkdir ip/$name
    set generator [file join $::quartus(quartus_rootpath) sopc_builder bin ip-generate]
    if {[catch {exec $generator {*}$arguments >& ip/$name.log} reason] || ![file exists ip/$name/$name.qip]} {
        error "ip-generate could not make $name ($component); see ip/$name.log. $reason"
    }
    set channel [open $record w]
    puts $channel $wanted
    close $channel
}

# A reconfiguration controller needs 100 to 125 MHz.
generate management_pll altera_pll {
    gui_pll_mode "Integer-N PLL"
    gui_reference_clock_frequency 50.0
    gui_operation_mode direct
    gui_number_of_clocks 1
    gui_output_clock_frequency0 100.0
    gui_use_locked true
    gui_pll_auto_reset On
}

if {$link eq "gbe"} {
    # One channel. Without the SGMII bridge, its transceiver matches the far end's rate to ours.
    generate gbe_pcs altera_eth_tse {
        core_variation PCS_ONLY
        transceiver_type GXB
        enable_sgmii 0
        phyip_pll_type CMU
        phyip_en_synce_support 0
    }
    generate core_pll altera_pll {
        gui_pll_mode "Integer-N PLL"
        gui_reference_clock_frequency 125.0
        gui_operation_mode direct
        gui_number_of_clocks 1
        gui_output_clock_frequency0 156.25
        gui_use_locked true
        gui_pll_auto_reset On
    }
} else {
    generate sfp_phy altera_xcvr_10gbaser {
        device_family "Stratix V"
        num_channels 4
        operation_mode duplex
        gui_pll_type CMU
        ref_clk_freq "644.53125 MHz"
        pma_mode 40
        gui_embedded_reset 1
        pll_locked_out 1
        control_pin_out 0
        recovered_clk_out 0
        rx_use_coreclk 0
        latadj 0
    }
}

# An interface for each channel and each transmit PLL.
generate sfp_reconfig alt_xcvr_reconfig {
    device_family "Stratix V"
    number_of_reconfig_interfaces 8
    enable_offset 1
    enable_analog 1
}

if {$pcie eq "gen3"} {
    lassign {"Gen3 (8.0 Gbps)" 3.0 256 11} lane_rate specification bits interfaces
    generate pcie_reconfig_driver altera_pcie_reconfig_driver [subst {
        gen123_lane_rate_mode_hwtcl "$lane_rate"
        number_of_reconfig_interfaces $interfaces
    }]
} else {
    lassign {"Gen2 (5.0 Gbps)" 2.1 128 10} lane_rate specification bits interfaces
}

# BAR type 2 is 32 bits and not prefetchable. The "Low" buffer leaves most of its room to completions.
generate pcie_hip altera_pcie_sv_hip_ast [subst {
    lane_mask_hwtcl x8
    gen123_lane_rate_mode_hwtcl "$lane_rate"
    port_type_hwtcl "Native endpoint"
    pcie_spec_version_hwtcl $specification
    ast_width_hwtcl "Avalon-ST $bits-bit"
    pll_refclk_freq_hwtcl "100 MHz"
    slotclkcfg_hwtcl 1
    rxbuffer_rxreq_hwtcl Low
    use_rx_st_be_hwtcl 0
    use_ast_parity 0
    multiple_packets_per_cycle_hwtcl 0
    use_tx_cons_cred_sel_hwtcl 0
    bar0_type_hwtcl 2
    bar0_size_mask_hwtcl 16
    vendor_id_hwtcl $vendor_id
    device_id_hwtcl $device_id
    subsystem_vendor_id_hwtcl $vendor_id
    subsystem_device_id_hwtcl $device_id
    revision_id_hwtcl 1
    class_code_hwtcl [expr {0x028000}]
    max_payload_size_hwtcl 256
    extend_tag_field_hwtcl 32
    completion_timeout_hwtcl ABCD
    enable_completion_timeout_disable_hwtcl 1
    use_aer_hwtcl 0
    msi_support_hwtcl true
    msi_multi_message_capable_hwtcl 1
    msi_64bit_addressing_capable_hwtcl true
    enable_function_msix_support_hwtcl 0
}]

generate pcie_reconfig alt_xcvr_reconfig [subst {
    device_family "Stratix V"
    number_of_reconfig_interfaces $interfaces
    enable_offset 1
    enable_analog 1
    enable_adce 1
}]
