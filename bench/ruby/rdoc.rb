# RDoc turns Markdown into HTML. Usage: rdoc.rb SECONDS_OF_CPU FILE...

require "rdoc"
require "rdoc/markdown"

finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + Float(ARGV.shift)
sections = ARGV.flat_map { |path| File.read(path, encoding: "utf-8").split(/^(?=## )/) }
puts "ready"
$stdout.flush
sections.cycle do |text|
  RDoc::Markdown.parse(text).accept(RDoc::Markup::ToHtml.new(RDoc::Options.new))
  break if Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) > finish
end
