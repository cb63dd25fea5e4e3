// It acts only during equalisation, which is not modelled.
assign {reconfig_mgmt_address, reconfig_mgmt_read, reconfig_mgmt_write, reconfig_mgmt_writedata} = 0;
