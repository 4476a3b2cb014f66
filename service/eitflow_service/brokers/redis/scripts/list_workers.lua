#!lua flags=no-writes
local min_heartbeat_time = get_time() - 2 * LEASE_SECONDS
return call('ZRANGE', make_key('workers', ARGV[1]), min_heartbeat_time, '+inf', 'BYSCORE')
