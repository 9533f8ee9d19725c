-- Bringing the keys from an older format version to this one.
--
-- MIGRATIONS[N] lists the steps from version N - 1 to N. A released step is never edited. A step is
-- a function that does one short batch of work. It takes a cursor, which is '0' at first, and
-- returns the cursor of its next batch, or nothing when it is done. The script is atomic, and
-- stores the progress with each batch. So any number of workers may migrate at once, and the next
-- one resumes the work of one that was killed.

local MIGRATIONS = {
  -- A page's problem may be a code with arguments. The sentences of version 1 stay as they are.
  [2] = {},
}

local function latest_format()
  local version = 1
  while MIGRATIONS[version + 1] do version = version + 1 end
  return version
end

-- Do the next batch. `stored` is the text of the key `migration`, if one is under way.
local function migrate_one_batch(format, stored)
  local at = stored and decode(stored) or {version = format + 1, step = 1, cursor = '0'}
  -- The version rises first, so that older workers stop before the first step.
  write('SET', 'format', latest_format())
  local step = MIGRATIONS[at.version][at.step]
  if step then
    local cursor = step(at.cursor)
    at.step, at.cursor = cursor and at.step or at.step + 1, cursor or '0'
  else
    at.version, at.step = at.version + 1, 1
  end
  if MIGRATIONS[at.version] then
    write('SET', 'migration', encode(at))
  else
    write('DEL', 'migration')
  end
end
