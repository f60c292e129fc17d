#include "cluster/order.h"

#include "cluster/sharding.h"

const char *order_reshard(const struct order *order, uint16_t shard, struct topology *topology) {
    if (order->kind == ORDER_ADD_SHARD) return sharding_add(topology, order->recruits, order->recruit_count);
    if (order->kind == ORDER_MOVE_SLOTS)
        return sharding_begin_move(topology, shard, order->slots, order->shard);
    return order->shard == shard ? "ERR ask a member of another shard"
                                 : sharding_remove(topology, order->shard);
}
