// Follows Tapwatch's alerts with stock KafkaJS, and prints what a game's backend would act on.
//   npm install && node consumer.js HOST:PORT GROUP [PREFIX]
const { Kafka, logLevel } = require("kafkajs");

const [brokers, groupId, prefix = "tapwatch"] = process.argv.slice(2);
const kafka = new Kafka({ brokers: brokers.split(","), logLevel: logLevel.NOTHING });
// With readUncommitted, it would also see the alerts of transactions that were aborted.
const consumer = kafka.consumer({ groupId, readUncommitted: false });

// The last record of an id says whether the alert stands. After a crash the last records come
// again, so act only once on each kind, id and value of `reinstated`.
async function handle({ message }) {
  const { format, kind, id, player, session, pattern } = JSON.parse(message.value);
  if (format !== 1) throw new Error(`an alert has format ${format}; upgrade this consumer`);
  console.log(JSON.stringify({ kind, id, player, session, pattern }));
}

async function main() {
  consumer.on(consumer.events.CRASH, ({ payload }) => console.error(payload.error.message));
  await consumer.connect();
  await consumer.subscribe({ topic: `${prefix}.alerts`, fromBeginning: true });
  await consumer.run({ eachMessage: handle });
}

process.once("SIGTERM", () => consumer.disconnect());
main();
