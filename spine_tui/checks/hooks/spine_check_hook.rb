# Ruby loads this into every process of a check, through RUBYOPT. It waits for Minitest or RSpec.
# It requires no gem, not even json: Bundler may need another version of it.
module SpineCheck
  SCRATCH = ENV.fetch("SPINE_CHECK_SCRATCH")
  ONLY = File.read("#{SCRATCH}/ruby-only", encoding: "UTF-8").split("\0")
  RECORDS = File.open("#{SCRATCH}/ruby-records", "ab").tap { |file| file.sync = true }

  def self.quoted(value)
    return value.to_s unless value.is_a?(String)

    text = value.dup.force_encoding("UTF-8").scrub
    %("#{text.gsub(/["\\\x00-\x1f]/) { |mark| format('\u%04x', mark.ord) }}")
  end

  def self.record(event, id = "", **fields)
    pairs = { event: event, id: id, **fields }.map { |key, value| %("#{key}": #{quoted(value)}) }
    RECORDS.write("\n{#{pairs.join(', ')}}\n")
  end

  def self.failed(id, error, is_test = true)
    name = error.class.name.to_s.match?(/Assertion|Expectation/) ? "" : "#{error.class}: "
    stack = (error.backtrace || []).first(200).join("\n")
    record("failed", id, error: "#{name}#{error.message}"[0, 4000], stack: stack, is_test: is_test)
  end

  def self.began
    ENV["SPINE_CHECK_NESTED"] = "1"
    record("began")
  end

  def self.wanted?(id)
    ONLY.empty? || ONLY.any? { |name| id == name || id.start_with?("#{name} > ") }
  end

  module MinitestReporter
    def start
      SpineCheck.began
      super
    end

    def prerecord(owner, name)
      SpineCheck.record("watching", "#{owner.name} > #{name}", is_test: true)
      super
    end

    def record(result)
      id = "#{result.respond_to?(:klass) ? result.klass : result.class.name} > #{result.name}"
      if result.passed?
        SpineCheck.record("passed", id)
      elsif !result.skipped?
        SpineCheck.failed(id, result.failure.error)
      end
      SpineCheck.record("resting")
      super
    end

    def report
      SpineCheck.record("ended")
      super
    end
  end

  module MinitestChoice
    def runnable_methods
      super.select { |method| SpineCheck.wanted?("#{name} > #{method}") }
    end
  end

  def self.example_id(example)
    file = example.metadata[:rerun_file_path].sub(%r{\A\./}, "")
    groups = example.example_group.parent_groups.reverse.map(&:description)
    # An example with no title is named after its matcher, which it may not reach.
    title = example.metadata[:description].to_s
    title = example.metadata[:scoped_id] if example.metadata[:description_args].empty?
    [file, *groups, title].join(" > ")
  end

  module RSpecReporter
    def start(*)
      SpineCheck.began
      super
    end

    def example_started(example)
      SpineCheck.record("watching", SpineCheck.example_id(example), is_test: true)
      super
    end

    def example_finished(example)
      SpineCheck.record("resting")
      super
    end

    def example_passed(example)
      SpineCheck.record("passed", SpineCheck.example_id(example))
      super
    end

    def example_failed(example)
      SpineCheck.failed(SpineCheck.example_id(example), example.execution_result.exception)
      super
    end

    def notify_non_example_exception(error, context)
      SpineCheck.failed(context[%r{loading (?:\./)?(.+)\.\z}, 1] || "", error, false)
      super
    end

    def finish
      SpineCheck.record("ended") if examples.size >= RSpec.world.example_count
      super
    end
  end

  module RSpecChoice
    def prune(examples)
      super.select { |example| SpineCheck.wanted?(SpineCheck.example_id(example)) }
    end
  end

  waiting = {
    "Minitest::CompositeReporter" => ->(found) { found.prepend(MinitestReporter) },
    "Minitest::Test" => ->(found) { found.singleton_class.prepend(MinitestChoice) },
    "RSpec::Core::Reporter" => ->(found) { found.prepend(RSpecReporter) },
    "RSpec::Core::FilterManager" => ->(found) { found.prepend(RSpecChoice) }
  }
  name_of = Module.instance_method(:name)
  unless ENV["SPINE_CHECK_NESTED"]
    TracePoint.new(:end) { |at| waiting.delete(name_of.bind(at.self).call)&.call(at.self) }.enable
  end

  if File.exist?("#{SCRATCH}/ruby-trace")
    require "coverage"
    Coverage.start
    # Registered first, so it runs after the tests, which Minitest runs at exit.
    at_exit do
      Coverage.peek_result.each do |file, counts|
        next if file.include?("/gems/") || !counts.is_a?(Array)

        lines = counts.each_with_index.map { |count, row| "DA:#{row + 1},#{count}\n" if count }
        File.write("#{SCRATCH}/ruby.lcov", "SF:#{file}\n#{lines.join}", mode: "a")
      end
    rescue RuntimeError # the project's own coverage tool has stopped it
      nil
    end
  end
end
