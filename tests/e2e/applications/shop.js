// Uses node-redis as an application would, and prints what it saw as JSON. The argument is the port.
const { commandOptions, createClient, defineScript } = require('redis');

const takeStock = defineScript({
    NUMBER_OF_KEYS: 1,
    SCRIPT: "return redis.call('HINCRBY', KEYS[1], 'stock', -ARGV[1])",
    transformArguments: (key, count) => [key, String(count)],
});

async function main() {
    const client = createClient({ url: `redis://127.0.0.1:${process.argv[2]}`, scripts: { takeStock } });
    const listener = client.duplicate();
    await Promise.all([client.connect(), listener.connect()]);
    let hear;
    const heard = new Promise((resolve) => (hear = resolve));
    await listener.subscribe('orders', hear);

    const job = client.blPop(commandOptions({ isolated: true }), 'jobs', 0);
    const saw = {};
    saw.transaction = await client.multi().hSet('item', { name: 'lamp', stock: 5 }).expire('item', 60).exec();
    saw.stock = await client.takeStock('item', 2);
    saw.item = await client.hGetAll('item');
    await client.zAdd('sales', [{ score: 1.5, value: 'lamp' }, { score: 9, value: 'desk' }]);
    saw.best = await client.zRangeWithScores('sales', 0, 0, { REV: true });
    await client.xAdd('log', '1-1', { sold: 'lamp' });
    saw.log = await client.xRead({ key: 'log', id: '0' });
    await Promise.all([client.rPush('jobs', 'ship'), client.publish('orders', 'placed')]);
    saw.job = await job;
    saw.message = await heard;
    saw.keys = [];
    for await (const key of client.scanIterator()) saw.keys.push(key);
    saw.keys.sort();
    console.log(JSON.stringify(saw));
    await Promise.all([client.quit(), listener.quit()]);
}

main();
