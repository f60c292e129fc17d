# Usage: ruby sentinel_client.rb SENTINEL-PORT...
# Sets each key that it reads from its input, through redis-rb's Sentinel support, and prints how that went.
require "redis"

$stdout.sync = true
sentinels = ARGV.map { |port| { host: "127.0.0.1", port: Integer(port) } }
redis = Redis.new(url: "redis://mymaster", sentinels: sentinels, role: :master, timeout: 0.5)

$stdin.each_line(chomp: true) do |key|
  puts redis.set(key, key)
rescue Redis::BaseError, SystemCallError => error # Version 4 lets a reset during connect through as it is.
  puts error.class
end
