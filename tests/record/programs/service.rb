def mix(x)
  100_000.times { |i| x = (x * 31 + i) % 65_521 } # hot
  x
end

$stdout.sync = true
puts "started"
loop { mix(1) }
