#!lua flags=allow-oom
local id = ARGV[1]
local uid = call('HGET', make_key('ids'), id)
if uid then delete_stream(id, uid) end
return uid
