#!lua flags=no-writes
-- The arguments are stream ids. With none, all streams are listed.
local snapshots = {}
for _, id in ipairs(#ARGV > 0 and ARGV or call('HKEYS', make_key('ids'))) do
  local uid = call('HGET', make_key('ids'), id)
  if uid then table.insert(snapshots, get_snapshot(id, uid)) end
end
return snapshots
