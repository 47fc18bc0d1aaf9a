// The photonic switch between the memory modules and the mesh's gateways. Only responses pass through it.
//
// Its state is one shift: module m feeds gateway (m + shift) mod G, so no gateway has two modules at once.
// tools/native/noc/src/{switch,policy}.rs follow the same rules.
#pragma once

#include <sst/core/component.h>
#include <sst/core/interfaces/simpleNetwork.h>
#include <sst/core/link.h>

#include <algorithm>
#include <deque>
#include <vector>

namespace Postmoore {

using Network = SST::Interfaces::SimpleNetwork;

// A response on its way to or from the switch. Without one, it says that a gateway has sent its oldest.
class Light : public SST::Event {
public:
    explicit Light(Network::Request* response = nullptr) : response(response) {}
    void serialize_order(SST::Core::Serialization::serializer& ser) override {
        Event::serialize_order(ser);
        SST_SER(response);
    }
    Network::Request* response;
    ImplementSerializable(Postmoore::Light);
};

// Says that a request has reached a directory.
class Asked : public SST::Event {
public:
    ImplementSerializable(Postmoore::Asked);
};

class Switch : public SST::Component {
public:
    SST_ELI_REGISTER_COMPONENT(Switch, "postmoore", "switch", SST_ELI_ELEMENT_VERSION(1, 0, 0),
                               "Optical switch between memory modules and gateways", COMPONENT_CATEGORY_NETWORK)
    SST_ELI_DOCUMENT_PARAMS({"policy", "fixed, tdm, nearest or adaptive", "fixed"},
                            {"responses_per_turn", "Responses of one module after which a turn ends", "128"},
                            {"dead_ps", "Time without light at each change", "0"},
                            {"gap_ps", "Time that one response takes on a module's optical link", "0"},
                            {"flit_ps", "Time that one flit takes on a mesh link", "1"},
                            {"flit_bytes", "Size of a flit", "8"},
                            {"response_flits", "Size of a response", "9"},
                            {"buffer_flits", "Size of a gateway's output buffer", "512"},
                            {"columns", "Width of the mesh", "1"},
                            {"gateways", "The gateways' routers, in the order of their modules", "[]"})
    SST_ELI_DOCUMENT_PORTS({"gateway%d", "To a postmoore.gateway", {"Postmoore::Light", "Postmoore::Asked"}})
    SST_ELI_DOCUMENT_STATISTICS({"responses", "Responses sent", "count", 1},
                                {"response_hops", "Mesh links between their gateways and cores", "count", 1},
                                {"switches", "Changes of state", "count", 1})

    Switch(SST::ComponentId_t id, SST::Params& params)
        : Component(id),
          policy(params.find<std::string>("policy", "fixed")),
          perTurn(params.find<uint64_t>("responses_per_turn", 128)),
          dead(params.find<Time>("dead_ps", 0)),
          gap(params.find<Time>("gap_ps", 0)),
          flitTime(params.find<Time>("flit_ps", 1)),
          flitBits(8 * params.find<uint64_t>("flit_bytes", 8)),
          responseFlits(params.find<uint64_t>("response_flits", 9)),
          columns(params.find<int>("columns", 1)) {
        if (policy != "fixed" && policy != "tdm" && policy != "nearest" && policy != "adaptive")
            fatal(CALL_INFO, 1, "unknown policy '%s'\n", policy.c_str());
        std::vector<int> routers;
        params.find_array("gateways", routers);
        count = routers.size();
        for (int index = 0; index < count; index++) {
            auto* handler = new SST::Event::Handler<Switch, &Switch::receive, int>(this, index);
            auto* link = configureLink("gateway" + std::to_string(index), "1ps", handler);
            gateways.push_back({link, routers[index], params.find<uint64_t>("buffer_flits", 512), {}});
            modules.push_back({std::vector<std::deque<Waiting>>(count)});
        }
        timer = configureSelfLink("timer", "1ps", new SST::Event::Handler<Switch, &Switch::wake>(this));
        responses = registerStatistic<uint64_t>("responses");
        responseHops = registerStatistic<uint64_t>("response_hops");
        switches = registerStatistic<uint64_t>("switches");
    }

private:
    using Time = SST::SimTime_t;
    struct Waiting {
        Network::Request* response;
        uint64_t arrival;
    };
    struct Module {
        std::vector<std::deque<Waiting>> queues;  // by the gateway that is nearest to the destination
        uint64_t waiting = 0, owed = 0, sent = 0;
        Time freeAt = 0;
    };
    struct Gateway {
        SST::Link* link;
        int router;
        uint64_t room;
        std::deque<uint64_t> held;
    };

    uint64_t flits(const Network::Request* response) const { return (response->size_in_bits + flitBits - 1) / flitBits; }
    int hops(int from, int to) const { return abs(from % columns - to % columns) + abs(from / columns - to / columns); }
    int gatewayOf(int module, int atShift) const { return (module + atShift) % count; }

    void receive(SST::Event* event, int index) {
        if (dynamic_cast<Asked*>(event)) {
            modules[index].owed++;
            delete event;
            return;
        }
        if (auto* response = static_cast<Light*>(event)->response) {
            int nearest = 0;
            for (int other = 1; other < count; other++)
                if (hops(gateways[other].router, response->dest) < hops(gateways[nearest].router, response->dest))
                    nearest = other;
            modules[index].queues[nearest].push_back({response, arrivals++});
            modules[index].waiting++;
        } else {
            gateways[index].room += gateways[index].held.front();
            gateways[index].held.pop_front();
        }
        delete event;
        pump();
    }

    void wake(SST::Event*) { pump(); }

    void pump() {
        const Time now = getCurrentSimCycle();
        while (now >= darkUntil) {
            bool sent = false, waiting = false;
            Time allFree = now;
            for (int module = 0; module < count; module++) {
                sent |= trySend(module, now);
                waiting |= modules[module].waiting > 0;
                allFree = std::max(allFree, modules[module].freeAt);
            }
            if (!sent && (!waiting || allFree > now)) return;
            const int next = choose(!sent);
            if (next == shift) {
                if (!sent) return;
                continue;
            }
            shift = next;
            for (auto& module : modules) module.sent = 0;
            switches->addData(1);
            darkUntil = allFree + dead;
            if (darkUntil > now) timer->send(darkUntil - now, nullptr);
        }
    }

    bool trySend(int index, Time now) {
        Module& module = modules[index];
        auto* queue = module.freeAt <= now ? nextQueue(module, gatewayOf(index, shift)) : nullptr;
        Gateway& gateway = gateways[gatewayOf(index, shift)];
        if (!queue || flits(queue->front().response) > gateway.room) return false;
        auto* response = queue->front().response;
        queue->pop_front();
        gateway.held.push_back(flits(response));
        gateway.room -= flits(response);
        module.waiting--;
        module.owed -= module.owed > 0;
        module.sent++;
        module.freeAt = now + gap;
        responses->addData(1);
        responseHops->addData(hops(gateway.router, response->dest));
        gateway.link->send(new Light(response));
        if (gap) timer->send(gap, nullptr);
        return true;
    }

    std::deque<Waiting>* nextQueue(Module& module, int gateway) const {
        auto& own = module.queues[gateway];
        if (policy == "nearest") return own.empty() ? nullptr : &own;
        if (policy == "adaptive" && !own.empty()) return &own;
        std::deque<Waiting>* oldest = nullptr;
        for (auto& queue : module.queues)
            if (!queue.empty() && (!oldest || queue.front().arrival < oldest->front().arrival)) oldest = &queue;
        return oldest;
    }

    // The shift to have next. `stalled` says that responses wait, and none could be sent.
    int choose(bool stalled) const {
        const bool turnIsOver =
            std::any_of(modules.begin(), modules.end(), [&](const Module& module) { return module.sent >= perTurn; });
        if (policy == "tdm") return turnIsOver ? (shift + 1) % count : shift;
        if (policy == "nearest") return turnIsOver || !isWanted(shift) ? nextWanted() : shift;
        return policy == "adaptive" ? mostGainful(stalled) : shift;
    }

    bool isWanted(int atShift) const {
        for (int module = 0; module < count; module++)
            if (!modules[module].queues[gatewayOf(module, atShift)].empty()) return true;
        return false;
    }

    int nextWanted() const {
        for (int step = 1; step < count; step++)
            if (isWanted((shift + step) % count)) return (shift + step) % count;
        return shift;
    }

    // `adapt` in policy.rs explains the gain.
    int mostGainful(bool stalled) const {
        int best = shift;
        int64_t most = 0;
        for (int step = 1; step < count; step++) {
            const int other = (shift + step) % count;
            int64_t gain = 0;
            for (int index = 0; index < count; index++) {
                const Module& module = modules[index];
                // With shared lines, requests and responses do not pair up.
                const int64_t waiting = module.waiting, owed = std::max(module.owed, module.waiting);
                const int64_t here = gateways[gatewayOf(index, shift)].room / responseFlits;
                const int64_t there = gateways[gatewayOf(index, other)].room / responseFlits;
                const int64_t responses = stalled ? std::min(there, waiting) : there - here - 2 * owed;
                if (owed || module.sent) gain += responses * int64_t(responseFlits * flitTime) - int64_t(dead);
            }
            if (gain > most) most = gain, best = other;
        }
        return best;
    }

    const std::string policy;
    const uint64_t perTurn;
    const Time dead, gap, flitTime;
    const uint64_t flitBits, responseFlits;
    const int columns;
    int count, shift = 0;
    uint64_t arrivals = 0;
    Time darkUntil = 0;
    std::vector<Module> modules;
    std::vector<Gateway> gateways;
    SST::Link* timer;
    SST::Statistics::Statistic<uint64_t>*responses, *responseHops, *switches;
};

}  // namespace Postmoore
