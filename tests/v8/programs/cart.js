class Cart {
    constructor(items) {
        this.items = items;
    }
    total(ready) {
        return this.items.map((item) => spin(item.price, ready))[0];
    }
}
function spin(value, ready) {
    ready();
    while (value !== 2)
        value ^= 3;
    return value;
}
new Cart([{ price: 0 }]).total(() => console.log("ready"));
//# sourceMappingURL=cart.js.map