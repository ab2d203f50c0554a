-- Carries out one op for each lock named in KEYS, on Redisson's layout: a hash
-- at the lock's name, with the owner as its field and a count as the value.
--
-- ARGV[1]  a letter for each op: Acquire, acquire with a Fencing token, reNew,
--          Release or Check. If there is an F, the last key holds the last token.
-- ARGV[2]  '1' on a cluster
-- ARGV[3]  and on: each op's owner and, for A, F and N, its lease in milliseconds
--
-- The reply lists only the ops that have something to tell, each as its index
-- from zero and then a value: a token if that is positive, and otherwise a
-- refusal with the holder's remaining milliseconds, negated.
--
-- redis.pcall reads the hashes, so that a key of another type under one name
-- does not fail the ops on the others.

local KEYS, ARGV, call, try = KEYS, ARGV, redis.call, redis.pcall
local A, F, N, R = 65, 70, 78, 82
local plan, sharded = {string.byte(ARGV[1], 1, -1)}, ARGV[2] == '1'
local reply = {}

local function tell(i, value)
  reply[#reply + 1] = i - 1
  reply[#reply + 1] = value
end

-- The clock keeps tokens rising if the key is lost, and the key if the clock is set back.
local token
local function fencing_token()
  if not token then
    local key, now = KEYS[#KEYS], call('time')
    token = math.max((tonumber(call('get', key)) or 0) + 1, now[1] * 1000000 + now[2])
    call('set', key, string.format('%.0f', token))
  end
  return token
end

local function announce_release(name)
  local channel
  if string.find(name, '{', 1, true) then
    channel = 'redisson_lock__channel:' .. name
  else
    channel = 'redisson_lock__channel:{' .. name .. '}'
  end
  -- Redis 6 has no sharded channels.
  if not sharded or type(try('spublish', channel, '0')) ~= 'number' then
    try('publish', channel, '0')
  end
end

-- Usually every wanted name is free, which one command can tell.
local wanted, count = {}, 0
for i = 1, #plan do
  if plan[i] == A or plan[i] == F then
    count = count + 1
    wanted[count] = KEYS[i]
  end
end
local all_free = count > 0 and call('exists', unpack(wanted)) == 0

local arg = 3
for i = 1, #plan do
  local op, name, owner = plan[i], KEYS[i], ARGV[arg]
  arg = arg + 1
  if op == R then
    -- The hash goes with its only field.
    if try('hdel', name, owner) == 1 then announce_release(name) else tell(i, 0) end
  elseif op == A or op == F then
    local ttl = all_free and -2 or call('pttl', name)
    if ttl == -2 or try('hexists', name, owner) == 1 then
      if op == F then tell(i, fencing_token()) end
      call('hset', name, owner, '1')
      call('pexpire', name, ARGV[arg])
    else
      tell(i, -(ttl + 1)) -- a key with no expiry has a ttl of -1
    end
    arg = arg + 1
  else
    if try('hexists', name, owner) ~= 1 then
      tell(i, 0)
    elseif op == N then
      call('pexpire', name, ARGV[arg])
    end
    if op == N then arg = arg + 1 end
  end
end
return reply
