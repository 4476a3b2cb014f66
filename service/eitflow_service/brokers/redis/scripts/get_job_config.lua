#!lua flags=no-writes
local uid, etag = unpack(ARGV)
if is_stale(uid, etag) then return STALE_ERROR end
return call('HGET', make_key('setups', uid), call('HGET', make_key('stream', uid), 'setup'))
