#!lua
local uid, etag, job_config, metadata, has_new_producer = unpack(ARGV)
if is_stale(uid, etag) then return STALE_ERROR end
configure_stream(uid, job_config, metadata, has_new_producer)
