-- Workers and their locks. A worker whose heartbeat is overdue is lost, and its pages are queued.

local function has_joined()
  return read('HEXISTS', 'workers', worker) == 1
end

local function remove_worker(lost)
  for id, text in pairs(fields('leases')) do
    local lease = decode(text)
    if lease.worker == lost then requeue(id, lease) end
  end
  for name, holder in pairs(fields('claims')) do
    if holder == lost then write('HDEL', 'claims', name) end
  end
  write('HDEL', 'workers', lost)
end

-- Return the other live workers, and remove the lost ones.
local function other_live_workers()
  local live = {}
  for id, text in pairs(fields('workers')) do
    local other = decode(text)
    if id ~= worker then
      if tonumber(other.lost_at) > now then live[#live + 1] = other else remove_worker(id) end
    end
  end
  return live
end

function call.leave()
  if has_joined() then remove_worker(worker) end
end

function call.join(job, lease_seconds)
  call.leave()
  local began_at = now
  for _, other in ipairs(other_live_workers()) do
    if other.job == job then began_at = math.min(began_at, tonumber(other.began_at)) end
  end
  local lost_at = exact(now + lease_seconds)
  save('workers', worker, {job = job, began_at = exact(began_at), lost_at = lost_at})
  return exact(began_at)
end

function call.heartbeat(lease_seconds)
  local me = load('workers', worker)
  if me then
    me.lost_at = exact(now + lease_seconds)
    save('workers', worker, me)
  end
  other_live_workers()
  return me ~= false
end

function call.other_workers()
  return #other_live_workers()
end

function call.try_lock(name)
  other_live_workers()
  -- A worker that was removed as lost gets no lock, as nobody would free it again.
  if has_joined() then write('HSETNX', 'claims', name, worker) end
  return read('HGET', 'claims', name) == worker
end

function call.unlock(name)
  if read('HGET', 'claims', name) == worker then write('HDEL', 'claims', name) end
end
