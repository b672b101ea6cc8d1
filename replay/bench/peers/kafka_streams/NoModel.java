import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * Kafka Streams that only parses each message and keeps a session's count and latest point.
 *
 * <p>Arguments: BROKER TOPIC GROUP FOLDER POINTS SKIPPED COMMIT_SECONDS RUNS WARM_SECONDS. It drains
 * the topic again and again, each time as a new application with an empty store. The passes that
 * begin within the first WARM_SECONDS of CPU time only warm the JVM up.
 */
public final class NoModel {
    public static class Point {
        public double t, x, y;
        public long pointer;
        public String action, type;
    }

    /** One point in its own fields, or many in {@code points}. */
    public static final class Message extends Point {
        public List<Point> points;
        public String player, segment;
        public boolean end;
    }

    record Session(long count, double t, double x, double y) {
        byte[] bytes() {
            return ByteBuffer.allocate(32).putLong(count).putDouble(t).putDouble(x).putDouble(y).array();
        }

        static Session of(ByteBuffer saved) {
            return new Session(saved.getLong(), saved.getDouble(), saved.getDouble(), saved.getDouble());
        }
    }

    static final ObjectReader JSON = JsonMapper.builder()
            .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .build()
            .readerFor(Message.class);
    static final Serde<Message> MESSAGES = Serdes.serdeFrom((topic, message) -> null, (topic, bytes) -> {
        try {
            return JSON.readValue(bytes);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    });
    static final Serde<Session> SESSIONS = Serdes.serdeFrom(
            (topic, session) -> session == null ? null : session.bytes(),
            (topic, bytes) -> bytes == null ? null : Session.of(ByteBuffer.wrap(bytes)));

    final CountDownLatch drained = new CountDownLatch(1);
    final long points, skipped;
    long seen, seenAtStart;
    double cpuAtStart;

    NoModel(long points, long skipped) {
        this.points = points;
        this.skipped = skipped;
    }

    Session remember(String key, Message message, Session session) {
        int count = message.points == null ? 1 : message.points.size();
        Point last = message.points == null ? message : message.points.get(count - 1);
        seen += count;
        if (seenAtStart == 0 && seen >= skipped) {
            seenAtStart = seen;
            cpuAtStart = cpuSeconds();
        }
        if (seen >= points) drained.countDown();
        return new Session(session.count + count, last.t, last.x, last.y);
    }

    /** Returns points per CPU-second, up to the commit that closing the application makes. */
    double drain(String topic, Properties settings) throws InterruptedException {
        var store = Materialized.<String, Session, KeyValueStore<Bytes, byte[]>>as("sessions")
                .withKeySerde(Serdes.String())
                .withValueSerde(SESSIONS);
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(topic, Consumed.with(Serdes.String(), MESSAGES))
                .groupByKey()
                .aggregate(() -> new Session(0, 0, 0, 0), this::remember, store);
        try (KafkaStreams streams = new KafkaStreams(builder.build(), settings)) {
            streams.setStateListener((state, before) -> {
                if (state == KafkaStreams.State.ERROR) System.exit(1);
            });
            streams.start();
            drained.await();
        }
        return (seen - seenAtStart) / (cpuSeconds() - cpuAtStart);
    }

    static double cpuSeconds() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos() / 1e9;
    }

    public static void main(String[] given) throws InterruptedException {
        for (int pass = 0, runs = Integer.parseInt(given[7]); runs > 0; pass++) {
            boolean warm = cpuSeconds() >= Double.parseDouble(given[8]);
            Properties settings = new Properties();
            settings.putAll(Map.of(
                    "bootstrap.servers", given[0],
                    "application.id", given[2] + "-" + pass,
                    "state.dir", given[3],
                    "processing.guarantee", "exactly_once_v2",
                    "statestore.cache.max.bytes", 200L << 20,
                    "commit.interval.ms", Math.round(1000 * Double.parseDouble(given[6])),
                    "producer.transaction.timeout.ms", 60_000));
            double rate = new NoModel(Long.parseLong(given[4]), Long.parseLong(given[5])).drain(given[1], settings);
            System.out.printf(Locale.ROOT, "%s %.0f points per CPU-second%n", warm ? "measured" : "warming up at", rate);
            if (warm) runs--;
        }
    }
}
