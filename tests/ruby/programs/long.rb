# Runs a method that is long enough for each part of a line table, and prints Ruby's own listing of it.

lines = Array.new(300) { |index| index % 7 == 0 ? "\n  sum = sum.abs if sum < #{index}" : "  sum += #{index}" }
File.write("long_method.rb", "def long(sum)\n#{lines.join("\n")}\n  'a secret'\nend\n")
require "./long_method"

line = 0
RubyVM::InstructionSequence.disasm(method(:long)).scan(/^(\d{4}) (\w+).*?(?:\( *(\d+)\))?(?:\[\w+\])?$/) do |at, name, own|
  puts "#{at.to_i} #{name} #{line = own || line}"
end
for_cpu_time(0.05) { 100.times { long(1) } }
